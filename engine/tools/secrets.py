"""Gives the sandbox's commands their variables, and tells the model the names."""

import time
from collections.abc import Mapping, Sequence

from engine.tools.base import Invocation, Toolkit
from infra.database import Queries
from infra.text import as_data
from services.permissions import Permission
from services.secrets.layers import environment_of, sources
from services.secrets.reach import login_grant, secrets_around, usable
from services.secrets.stock import LOGINS_OF
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene
from services.tools.shelves import tools_version

_VARIABLES = Grantable(
    Group.VARIABLES,
    "Gives the sandbox the workspace's variables. Whoever instructs the agent can read them.",
    needs=Permission.READ_SECRETS,
    powerful=True,
)


class SecretTools(Toolkit):
    name = "secrets"
    kinds = (Group.LOGIN,)

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        if owner_id:  # a person's own need no grant
            return ()
        logins = [
            Grantable(
                login_grant(login.id),
                f"The workspace's login to {', '.join(login.origins)}.",
                title=login.name,
                needs=Permission.READ_SECRETS,
                powerful=True,
            )
            for login in await db.all(LOGINS_OF, workspace=workspace_id, wanted=workspace_id)
        ]
        return [_VARIABLES, *logins]

    async def brief(self, scene: Scene) -> str:
        if not _has_sandbox(scene) or not await self._has_any(scene):
            return ""
        layers, lines = usable(scene, await secrets_around(self.ctx, scene)), []
        if names := sorted(sources(layers)):
            lines.append(
                f"Sandbox commands have these variables, whose values are hidden from you: "
                f"{', '.join(names)}. Use them by name, and never print or encode them."
            )
        for login in (login for layer in layers for login in layer.logins):
            unusable = "" if login.exposed else " Commands do not have it."
            lines.append(f"Login {as_data(login.name)}: {', '.join(login.origins)}.{unusable}")
        return "<secrets>\n{}\n</secrets>".format("\n".join(lines)) if lines else ""

    async def environment(self, invocation: Invocation) -> Mapping[str, str]:
        """The command may have waited for its turn, so the step's read is not recent enough."""
        scene = invocation.scene
        if not await self._has_any(scene):
            return {}
        version = await tools_version(self.ctx.db, scene.session.workspace_id)
        around = await secrets_around(self.ctx, scene, version)
        return environment_of(usable(scene, around), time.time())

    async def _has_any(self, scene: Scene) -> bool:
        workspace_id, version = scene.session.workspace_id, scene.record["tools_version"]
        return bool(await self.ctx.secrets.holders(self.ctx.db, workspace_id, version))


def _has_sandbox(scene: Scene) -> bool:
    return any(each.name == Group.SANDBOX and not each.problem for each in scene.held)
