"""For a limit whose tenfold would take minutes to set up, and show nothing more."""

from benchmarks.limits.cases import Limit

TIMES = 3


class _Nearer(Limit):
    @property
    def sides(self):
        return super().sides | {"far": (self.most * TIMES, {self.past})}


def nearer(table, what, most, unit, past, **options):
    def add(trial):
        table.append(_Nearer(what, most, unit, trial, past, **options))
        return trial

    return add
