"""The error that keeps a process from starting."""


class StartupError(Exception):
    """Shown as one line, without a traceback. The message says what to do."""
