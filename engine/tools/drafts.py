"""Runs the tools that change and read a session's draft of object types."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

from engine.tools.base import Invocation, Outcome, Toolkit
from infra.database import Queries
from services.architect.drafting import Compared, DraftChange
from services.architect.drafts import change_draft, read_draft
from services.architect.tools import CHANGE_DRAFT, DRAFT_GUIDANCE, READ_DRAFT, drafts_types
from services.records.values import Typist
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene

_DRAFTS = Grantable(Group.CORE, "Drafts object types.", [CHANGE_DRAFT, READ_DRAFT])


class DraftTools(Toolkit):
    name = "drafts"

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else [_DRAFTS]

    async def brief(self, scene: Scene) -> str:
        return DRAFT_GUIDANCE if drafts_types(scene) else ""

    async def run(self, invocation: Invocation) -> Outcome:
        caller, session = invocation.scene.caller, invocation.session
        if invocation.tool is CHANGE_DRAFT:
            typist = Typist(caller.member_id, ZoneInfo(session.timezone or "UTC"))
            draft = await change_draft(self.ctx, caller, session, invocation.call.arguments, typist)
            return Outcome({"draftedTypes": [*draft.types], "draftedSamples": [*draft.samples]})
        if (view := await read_draft(self.ctx, caller, session.id)) is None:
            return Outcome("There is no draft. Any earlier one was published or discarded.")
        types = [_type(each) for each in view.types if each.change != DraftChange.UNCHANGED]
        samples = [
            {"key": key, "type": sample.type, "values": sample.values}
            for key, sample in view.draft.samples.items()
        ]
        return Outcome({"problem": view.problem, "types": types, "samples": samples})


def _type(compared: Compared) -> dict[str, Any]:
    kind = compared.shown
    attributes = kind.model_dump(mode="json", exclude_defaults=True)["attributes"]
    return {
        "key": kind.key,
        "change": compared.change.value,
        "name": kind.name,
        "description": kind.description,
        "titleAttribute": kind.title_attribute,
        "attributes": attributes,
        "discardValues": list(compared.discard),
    }
