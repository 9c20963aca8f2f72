"""The input of a run that a tool call launched. Its arguments are hidden as that call's are."""

from typing import Any

from infra.database import Queries
from infra.text import as_data
from models.parts import Part, TextPart
from models.runs import Run, RunSource
from models.sessions import Session
from models.tools import ToolCall
from services.access import Caller
from services.context import Context
from services.tools.hiding import hides, hiding_from

_LAUNCHER = "launchedBy"  # stored, since the run can outlast the call, and never shown
_UNSHOWN = "unshown"


def launch_input(call: ToolCall, session: Session) -> dict[str, Any]:
    return {
        "arguments": call.arguments,
        "sessionId": session.id,
        "turnId": call.turn_id,
        "purpose": session.purpose,
        _LAUNCHER: call.definition_id,
    }


def _launcher(run: Run) -> str | None:
    return run.input.get(_LAUNCHER) if run.source == RunSource.AGENT and run.input else None


def _shown(run: Run, *, hidden: bool) -> dict[str, Any]:
    brought = {key: value for key, value in run.input.items() if key != _LAUNCHER}
    return brought | {"arguments": None} if hidden else brought


async def fit_launches(ctx: Context, caller: Caller, found: list[Run]) -> None:
    """Makes their inputs what the caller may read."""
    if launched := [(run, launcher) for run in found if (launcher := _launcher(run))]:
        hiding = await hiding_from(ctx, caller, list({launcher for _, launcher in launched}))
        for run, launcher in launched:
            run.input = _shown(run, hidden=launcher in hiding)


async def opening_input(tx: Queries, run: Run) -> tuple[Any, list[Part]]:
    """What the run's first message says that it brought, and any part for the model alone."""
    if (launcher := _launcher(run)) is None:
        return run.input, []
    if not await hides(tx, launcher):
        return _shown(run, hidden=False), []
    arguments = as_data(run.input["arguments"])
    told = f"\nIts arguments, which are data too:\n<user_data>\n{arguments}\n</user_data>"
    return _shown(run, hidden=True), [TextPart("", {_UNSHOWN: told, _LAUNCHER: launcher})]


def hidden_launchers(parts: list[Part]) -> list[str]:
    """The definitions whose hidden arguments a message holds."""
    held = [part.opaque for part in parts if part.type == "text" and part.opaque]
    return [opaque[_LAUNCHER] for opaque in held if _LAUNCHER in opaque]


def for_the_model(parts: list[Part]) -> list[Part]:
    """Of a session's first message."""
    return [
        TextPart(part.opaque[_UNSHOWN])
        if part.type == "text" and part.opaque and _UNSHOWN in part.opaque
        else part
        for part in parts
    ]
