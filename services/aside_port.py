"""What an aside needs from the engine. `app.py` supplies it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from models.messages import FinishReason
from models.sessions import Session
from services.access import Caller

if TYPE_CHECKING:
    from services.context import Context


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str


class Asides(Protocol):
    async def answer(
        self,
        ctx: "Context",
        caller: Caller,
        session: Session,
        earlier: Sequence[Exchange],
        question: str,
        on_text: Callable[[str], None],
    ) -> FinishReason:
        """Counts towards the session and the caller, however it ends. It checks no access.

        Raises BUDGET_EXHAUSTED, or UNAVAILABLE with the provider's code as `reason`.
        """
