"""Who may work in architect mode, and the tool that asks to switch."""

from models.sessions import SessionKind, WorkMode
from models.tools import ToolRisk
from services.access import Caller
from services.errors import Code, Refusal, invalid
from services.permissions import Permission
from services.tools.descriptors import Tool, object_schema
from services.tools.grants import Scene

KIT = "architect"


def may_architect(caller: Caller) -> bool:
    writes = caller.may(Permission.CREATE_DEFINITIONS) or caller.may(Permission.EDIT_ANY_DEFINITION)
    return writes and caller.may(Permission.READ_DEFINITIONS)


def require_architect(caller: Caller, kind: SessionKind) -> None:
    if not may_architect(caller):
        needs = "`definitions:read`, and `definitions:create` or `definitions:edit`"
        raise Refusal(Code.FORBIDDEN, f"Architect mode needs {needs}.", field="workMode")
    if kind != SessionKind.CHAT:
        raise invalid("workMode", "can be ARCHITECT only in a chat")


def is_architect(scene: Scene) -> bool:
    return scene.session.work_mode == WorkMode.ARCHITECT and may_architect(scene.caller)


def _may_switch(scene: Scene) -> bool:
    """Only a chat's owner can, as with `updateSession`."""
    owns = scene.session.owner_id == scene.caller.member_id
    return scene.in_chat and owns and may_architect(scene.caller)


SET_WORK_MODE = Tool(
    "set_work_mode",
    "Ask to switch to ARCHITECT, to build agents, routines or object types, or back to EXECUTE.",
    object_schema(["mode"], mode={"type": "string", "enum": [*map(str, WorkMode)]}),
    risk=ToolRisk.WRITE,
    idempotent=True,
    kit=KIT,
    when=_may_switch,
    for_children=False,
)
