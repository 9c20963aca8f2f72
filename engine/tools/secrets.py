"""To be written."""

from engine.tools.base import Toolkit


class SecretTools(Toolkit):
    name = "secrets"
