"""Runs written straight to the database, and callers who should not see them."""

import msgspec
from pydantic_core import to_json
from sqlalchemy import insert

from models.base import new_id, now
from models.people import Role, Workspace, workspaces
from models.runs import Run
from services import keys, people


async def run_maker(server):
    workspace_id = (await keys.first_owner(server.db)).workspace_id

    def make(definition_id, **fields):
        kind = "AGENT" if definition_id.startswith("agt") else "ROUTINE"
        usual = {"source": "MANUAL", "status": "COMPLETED", "created_at": now(), "ended_at": now()}
        return Run(
            id=new_id("run"),
            workspace_id=workspace_id,
            definition_id=definition_id,
            definition_kind=kind,
            version=1,
            **usual | fields,
        )

    return make


async def store_runs(queries, runs):
    sql = "INSERT INTO runs SELECT * FROM json_populate_recordset(NULL::runs, $1)"
    await queries.runner.execute(sql, msgspec.Raw(to_json(runs)))


async def outsiders(server):
    """A guest, and the owner of another workspace."""
    workspace = Workspace(id=new_id("wsp"), name="Other")
    await server.db.run(insert(workspaces).values(workspace.model_dump()))
    member = await people.add_member(server.db, workspace.id, "Stranger", Role.OWNER)
    _, secret = await keys.issue_key(server.db, workspace.id, member.id, "Theirs")
    return await server.owner.guest(), server.owner.using(key=secret)


async def workspace_key(server):
    workspace_id = (await keys.first_owner(server.db)).workspace_id
    return server.owner.using(key=(await keys.issue_key(server.db, workspace_id, None, "Ours"))[1])
