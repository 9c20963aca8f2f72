"""Which secrets a step has around it, and which of them its commands may use."""

from dataclasses import replace
from typing import NamedTuple

from services.context import Context
from services.permissions import Permission
from services.secrets.layers import Layer
from services.secrets.stock import NOTHING
from services.tools.descriptors import Group
from services.tools.grants import Scene


class Around(NamedTuple):
    workspace: Layer
    person: Layer
    definition: Layer


def login_grant(login_id: str) -> str:
    return f"{Group.LOGIN}:{login_id}"


async def secrets_around(ctx: Context, scene: Scene, version: int | None = None) -> Around:
    """Whether or not it may use them. They are as of the step's read, or of a later `version`."""
    session, version = scene.session, version or scene.record["tools_version"]
    holders = (session.workspace_id, scene.caller.member_id, session.definition_id)
    layers = [
        await ctx.secrets.layer(ctx.db, ctx.vault, session.workspace_id, version, holder_id)
        for holder_id in holders
    ]
    return Around(*layers)


def usable(scene: Scene, around: Around) -> Around:
    """What rests on a person's own right is held back where others have had a say."""
    general = scene.session.definition_id is None
    reads = _is_alone(scene) and scene.caller.may(Permission.READ_SECRETS)
    has_variables = reads if general else scene.grants.has(Group.VARIABLES)
    shared = Layer(
        around.workspace.variables if has_variables else {},
        [
            replace(login, exposed=login.exposed and reads)
            for login in around.workspace.logins
            if general or scene.grants.has(login_grant(login.id))
        ],
    )
    return Around(shared, around.person if reaches_own(scene) else NOTHING, around.definition)


def reaches_own(scene: Scene, right: Permission = Permission.PERSONAL_SECRETS) -> bool:
    """Whether the person's own secrets, which they keep by that `right`, are usable here."""
    session, since = scene.session, scene.record["consented_from"]
    general = session.definition_id is None
    consented = general or (since is not None and since <= (session.version or 0))
    return _is_alone(scene) and consented and scene.caller.may(right)


def _is_alone(scene: Scene) -> bool:
    return scene.member is not None and not scene.session.has_others_words
