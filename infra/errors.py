"""The error that keeps a process from starting."""


class StartupError(Exception):
    """Shown as one line, without a traceback. The message says what to do."""


class Superseded(StartupError):
    """The database is a newer Antiphon's, so starting this one again is of no use."""


def reason_of(error: BaseException) -> str:
    """Without SQLAlchemy's wrapping, and without the later lines, which can quote rows."""
    return str(getattr(error, "orig", error)).partition("\n")[0].rpartition(">: ")[2]
