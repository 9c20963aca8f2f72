"""Remembers secrets for as long as their workspace's `tools_version` stays the same."""

from dataclasses import dataclass, field

from sqlalchemy import select, union

from infra.database import Queries, Statement, as_row
from infra.memo import remember
from models.secrets import Login, Variable, logins, variables
from services.access import ONE_ID, WORKSPACE
from services.secrets.layers import Layer, OpenLogin
from services.secrets.totp import parse_totp
from services.vault import Vault

MAX_WORKSPACES = 2000
MAX_LAYERS = 500
NOTHING = Layer()

_HOLDERS = Statement(
    union(
        *(select(t.c.holder_id).where(t.c.workspace_id == WORKSPACE) for t in (variables, logins))
    ),
    lambda record: str(record["holder_id"]),
)
VARIABLES_OF = Statement(
    select(variables)
    .where(variables.c.workspace_id == WORKSPACE, variables.c.holder_id == ONE_ID)
    .order_by(variables.c.name),
    as_row(Variable),
)
LOGINS_OF = Statement(
    select(logins)
    .where(logins.c.workspace_id == WORKSPACE, logins.c.holder_id == ONE_ID)
    .order_by(logins.c.created_at, logins.c.id),
    as_row(Login),
)


@dataclass(repr=False)
class Stock:
    """It knows who holds any, so that all the others cost no query."""

    _holders: dict[str, tuple[int, frozenset[str]]] = field(default_factory=dict)
    _layers: dict[str, tuple[int, Layer]] = field(default_factory=dict)

    async def holders(self, db: Queries, workspace_id: str, version: int) -> frozenset[str]:
        """`version` must have been read first, and committed."""
        known, holders = self._holders.get(workspace_id, (-1, frozenset[str]()))
        if known < version:
            holders = frozenset(await db.all(_HOLDERS, workspace=workspace_id))
            remember(self._holders, workspace_id, (version, holders), MAX_WORKSPACES)
        return holders

    async def layer(
        self, db: Queries, vault: Vault, workspace_id: str, version: int, holder_id: str | None
    ) -> Layer:
        if holder_id is None or holder_id not in await self.holders(db, workspace_id, version):
            return NOTHING
        known, layer = self._layers.get(holder_id, (-1, NOTHING))
        if known < version:
            its = {"workspace": workspace_id, "wanted": holder_id}
            layer = Layer(
                {
                    row.name: await vault.open(row.value)
                    for row in await db.all(VARIABLES_OF, **its)
                },
                [await _opened(vault, row) for row in await db.all(LOGINS_OF, **its)],
            )
            remember(self._layers, holder_id, (version, layer), MAX_LAYERS)
        return layer


async def _opened(vault: Vault, row: Login) -> OpenLogin:
    password = await vault.open(row.password)
    totp = parse_totp(await vault.open(row.totp)) if row.totp else None
    return OpenLogin(
        row.id, row.name, row.origins, row.username, password, totp, row.expose_to_sandbox
    )
