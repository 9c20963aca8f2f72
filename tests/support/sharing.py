"""Operations on the access to agents and routines."""

from models.people import Role
from models.signals import AccessChanged
from services.trigger_authors import recheck_author


async def person(server, name, role=Role.MEMBER):
    """A new member's client, with their id as `id`."""
    client = await server.member(name, role)
    client.id = (await client.query("{ viewer { member { id } } }"))["member"]["id"]
    return client


async def definition(client, definition_id, selection):
    document = f"query($id: ID!) {{ node(id: $id) {{ ... on Definition {{ {selection} }} }} }}"
    return await client.query(document, id=definition_id)


async def set_visibility(client, definition_id, visibility):
    input = {"definitionId": definition_id, "visibility": visibility}
    await client.mutate("setVisibility", "SetVisibilityInput", "definition { id }", **input)


async def share(client, definition_id, level, *people):
    ids = [getattr(each, "id", each) for each in people]
    input = {"definitionId": definition_id, "level": level, "memberIds": ids}
    await client.mutate("shareDefinition", "ShareDefinitionInput", "definition { id }", **input)


async def unshare(client, definition_id, member):
    input = {"definitionId": definition_id, "memberId": member.id}
    await client.mutate("unshareDefinition", "UnshareDefinitionInput", "definition { id }", **input)


async def leave(client, definition_id):
    input = {"definitionId": definition_id}
    await client.mutate("leaveDefinition", "DefinitionIdInput", "deletedId", **input)


async def change_member(server, member, assignment):
    """As the management of members does it."""
    async with server.db.transaction() as tx:
        await tx.runner.execute(f"UPDATE members SET {assignment} WHERE id = $1", member.id)
        await recheck_author(tx, member.id)
    server.app.ctx.bus.publish(AccessChanged())
