"""`Session.commands` lists what the caller can do now, and each works as it says."""

from app import build_schema
from models.people import Role
from services.commands import COMMANDS
from tests.support.model_server import Gate, Refuse
from tests.support.rewriting import answer
from tests.support.team import add, colleague, gather_team, id_of

FIELDS = "commands { name description argumentHint operation input argumentField }"
MUTATIONS = build_schema()._schema.mutation_type.fields
ARCHIVED = {"recap", "remove", "fork", "aside"}
OWNERS = ARCHIVED | {
    "compact",
    "invite",
    "mode",
    "rename",
    "agent",
    "model",
    "archive",
    "architect",
}


async def commands(client, session_id):
    return {each["name"]: each for each in (await client.session(session_id, FIELDS))["commands"]}


async def test_every_command_is_offered_when_it_applies_and_can_be_run(start, model):
    server = await start(models={"screening": False})
    agent_id = await server.owner.create_agent()
    team = await gather_team(server.owner, agentId=agent_id)
    owner, asker, session_id, used = team.owner, team.asker, team.session_id, set()

    async def names(client):
        return set(await commands(client, session_id))

    async def run(client, name, argument=None):
        command = (await commands(client, session_id))[name]
        input = command["input"] | ({command["argumentField"]: argument} if argument else {})
        if command["operation"] == "aside":
            assert await answer(client, **input)
        else:
            kind = MUTATIONS[command["operation"]].args["input"].type.of_type.name
            await client.mutate(command["operation"], kind, "__typename", **input)
        used.add(name)

    assert (await names(owner), await names(asker)) == (OWNERS, {"recap"})
    await run(owner, "mode", "DISCUSSION")
    assert (await names(asker), await names(team.poster)) == ({"recap", "ask"}, {"recap"})
    gate = Gate()
    model.script(Refuse(401), [gate])
    await run(asker, "ask", "Well?")
    await owner.at_rest(session_id)
    assert "retry" not in await names(owner)
    await run(asker, "retry")
    await gate.reached()
    assert await names(owner) == OWNERS - {"agent"} | {"ask", "stop"}
    assert await names(team.poster) == {"recap"}
    await run(asker, "stop")
    await run(team.viewer, "recap", "EVERYTHING")
    await run(owner, "aside", "Who asked?")
    await run(owner, "fork")
    await run(owner, "compact")

    await owner.update_agent(agent_id, status="INACTIVE")
    assert await names(asker) == {"recap"}
    await run(owner, "agent", await owner.create_agent("Other"))
    await run(owner, "rename", "Plans")
    await run(owner, "architect")
    assert "architect" not in await names(owner)
    await run(owner, "execute")
    await run(owner, "model", "openai:other")
    await run(owner, "invite", await id_of(await colleague(server)))
    reader = await server.member("Eve", Role.VIEWER)
    await add(owner, session_id, reader, "VIEW")
    assert await names(reader) == set()
    await run(owner, "archive")
    assert await names(owner) == ARCHIVED | {"restore"}
    await run(owner, "remove", await id_of(team.poster))
    await run(owner, "restore")
    assert used == {command.name for command in COMMANDS}
