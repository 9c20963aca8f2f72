"""People who share a session."""

from dataclasses import dataclass

from models.people import Role
from tests.support.client import Client

CHANGES = """messages(last: 100) { nodes { text author { name } parts {
  ... on ParticipantsPart { change role count members { name } }
  ... on ModePart { mode }
  ... on AgentPart { agentName } } } }"""


@dataclass
class Team:
    """A session of the owner's. `asker`, `poster` and `viewer` are guests in those roles."""

    session_id: str
    owner: Client
    asker: Client
    poster: Client
    viewer: Client


async def id_of(client):
    return (await client.query("{ viewer { member { id } } }"))["member"]["id"]


async def add(owner, session_id, client, role="ASK", **input):
    return await owner.mutate(
        "addParticipant",
        "AddParticipantInput",
        "session { participantCount }",
        sessionId=session_id,
        memberId=await id_of(client),
        role=role,
        **input,
    )


async def remove(owner, session_id, client):
    return await owner.mutate(
        "removeParticipant",
        "RemoveParticipantInput",
        "session { participantCount }",
        sessionId=session_id,
        memberId=await id_of(client),
    )


async def invitations(*clients, role="ASK"):
    return [{"memberId": await id_of(client), "role": role} for client in clients]


async def gather_team(owner, **session):
    people = [await owner.guest(f"id-{name}", name=name) for name in ("Ada", "Ben", "Cy")]
    invited = [
        {"memberId": await id_of(client), "role": role}
        for client, role in zip(people, ("ASK", "POST", "VIEW"), strict=True)
    ]
    return Team(await owner.create_session(invitations=invited, **session), owner, *people)


async def colleague(server, name="Dee"):
    return await server.member(name, Role.MEMBER)


async def changes(client, session_id):
    """The rows of the transcript that have no text, each as its author and its part."""
    nodes = (await client.session(session_id, CHANGES))["messages"]["nodes"]
    return [(n["author"]["name"], *n["parts"]) for n in nodes if n["author"] and not n["text"]]
