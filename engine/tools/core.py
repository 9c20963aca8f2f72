"""The built-in tools. What they change is stored with their result, so a repeat is harmless."""

from engine.tools.attachments import read_attachment
from engine.tools.base import Invocation, Outcome
from infra.database import Queries
from models.base import new_id
from models.events import EventType
from models.tools import Artifact, PlanItem, PlanStatus
from services.messages import latest_context
from services.tools import built_in, descriptors
from services.turns.edit import Edit


class CoreTools:
    def __init__(self, db: Queries) -> None:
        self._db = db

    async def __call__(self, invocation: Invocation) -> Outcome:
        match invocation.tool:
            case built_in.UPDATE_PLAN:
                return _update_plan(invocation)
            case built_in.PUBLISH_ARTIFACT:
                return _publish_artifact(invocation)
            case descriptors.Tool(name=built_in.LOAD_TOOLS):
                return _load_tools(invocation)
            case built_in.READ_CONTEXT:
                member_id = invocation.member.id if invocation.member else None
                return Outcome(await latest_context(self._db, invocation.session, member_id))
            case built_in.COMPACT_CONVERSATION:  # the next step finds this call, and folds first
                return Outcome(built_in.COMPACTING)
            case built_in.READ_ATTACHMENT:
                return await read_attachment(invocation)
            case built_in.DEMO_DELETE_NOTE:
                return Outcome({"pretendedToDelete": invocation.call.arguments["title"]})
        raise LookupError(invocation.tool.name)


def _update_plan(invocation: Invocation) -> Outcome:
    items = invocation.call.arguments["items"]

    def replace_plan(edit: Edit) -> None:
        edit.session.plan = [PlanItem(item["text"], PlanStatus(item["status"])) for item in items]
        edit.emit(EventType.PLAN)
        edit.session_changed = True

    return Outcome("The plan is updated.", effect=replace_plan)


def _publish_artifact(invocation: Invocation) -> Outcome:
    given, artifact_id = invocation.call.arguments, new_id("art")

    def publish(edit: Edit) -> None:
        artifact = Artifact(
            id=artifact_id,
            workspace_id=edit.session.workspace_id,
            session_id=edit.session.id,
            name=given["name"],
            title=given["title"],
            content=given["content"],
            created_at=edit.now,
        )
        edit.artifacts.append(artifact)
        edit.session_changed = True

    return Outcome({"artifactId": artifact_id}, effect=publish)


def _load_tools(invocation: Invocation) -> Outcome:
    group = invocation.call.arguments["group"]

    def load(edit: Edit) -> None:
        edit.session.loaded_groups = sorted({*edit.session.loaded_groups, group})

    return Outcome(f"The tools of `{group}` are now available.", effect=load)
