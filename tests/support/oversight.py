"""Callers that tests of OIDC and of audit both need."""

from sqlalchemy import insert

from models.base import new_id
from models.people import Role, Workspace, workspaces
from services import keys, people


async def holder_of(server, *permissions, workspace_id=None):
    """A member with a custom role, or without permissions an owner."""
    workspace_id = workspace_id or (await keys.first_owner(server.db)).workspace_id
    member = await people.add_member(server.db, workspace_id, "Holder", Role.OWNER)
    if permissions:
        change = "UPDATE members SET role = 'CUSTOM', custom_permissions = $1 WHERE id = $2"
        await server.sql(change, permissions, member.id)
    _, secret = await keys.issue_key(server.db, workspace_id, member.id, "Holder")
    return server.owner.using(key=secret)


async def owner_elsewhere(server, *permissions):
    workspace = Workspace(id=new_id("wsp"), name="Other")
    await server.db.run(insert(workspaces).values(workspace.model_dump()))
    return await holder_of(server, *permissions, workspace_id=workspace.id)
