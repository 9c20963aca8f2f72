"""To be written."""

from engine.steps import Steps
from services.turns.setup import Setups


class AsideModel:
    def __init__(self, setups: Setups, steps: Steps) -> None:
        pass
