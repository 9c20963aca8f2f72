"""How many turns this process may still take."""


class Slots:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.taken = 0  # by running turns, and by commits that are about to start one

    def has_room(self) -> bool:
        return self.taken < self.limit
