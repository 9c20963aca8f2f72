"""What the catalogue says of the groups that a caller cannot grant."""

from models.people import Role

CATALOG = "query($id: ID) { toolCatalog(agentId: $id) { name grantable whyNotGrantable } }"


async def test_the_catalog_says_why_a_group_cannot_be_granted(server, owner):
    agent_id = await owner.create_agent()

    async def reasons(client, **variables):
        groups = await client.query(CATALOG, **variables)
        assert all(each["grantable"] == (each["whyNotGrantable"] is None) for each in groups)
        return {each["name"]: each["whyNotGrantable"] for each in groups}

    owners = await reasons(owner, id=agent_id)
    assert owners["variables"] is None
    assert "already" in owners["core"]
    assert "Only a routine" in owners["notifications"]
    assert "`secrets:read`" in (await reasons(await server.member("Mo", Role.MEMBER)))["variables"]
    viewers = await reasons(await server.member("Vi", Role.VIEWER))
    assert "`definitions:create`" in viewers["variables"]
