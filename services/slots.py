"""How many turns this process may still take."""


class Slots:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.taken = 0  # by running turns, and by commits that are about to start one
        self.closed = False  # once the process is shutting down

    def room(self) -> int:
        return 0 if self.closed else self.limit - self.taken
