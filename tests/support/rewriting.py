"""The operations that edit, amend and fork, and that ask an aside."""

from tests.support.client import MESSAGE, SESSION

ASIDE = "subscription($input: AsideInput!) { aside(input: $input) { text finishReason } }"


async def edit(client, message_id, text, **input):
    selection = f"afterSeq message {{ {MESSAGE} }} session {{ {SESSION} }}"
    return await client.mutate(
        "editMessage", "EditMessageInput", selection, messageId=message_id, text=text, **input
    )


async def amend(client, message_id, text):
    selection = f"message {{ {MESSAGE} amendedAt screening }} session {{ {SESSION} }}"
    return await client.mutate(
        "amendMessage", "AmendMessageInput", selection, messageId=message_id, text=text
    )


async def fork(client, session_id, **input):
    made = await client.mutate(
        "forkSession", "ForkSessionInput", "session { id }", sessionId=session_id, **input
    )
    return made["session"]["id"]


def aside(client, sessionId, question="What happened?", **input):
    return client.subscribe(ASIDE, input={"sessionId": sessionId, "question": question, **input})


async def answer(client, *arguments, **input):
    async with aside(client, *arguments, **input) as stream:
        return "".join(frame["text"] for frame in await stream.rest())


async def messages(client, session_id, selection=MESSAGE):
    page = await client.session(session_id, f"messages(last: 100) {{ nodes {{ {selection} }} }}")
    return page["messages"]["nodes"]


async def message_ids(client, session_id):
    return [message["id"] for message in await messages(client, session_id, "id")]


async def add_summaries(server, session_id, *positions):
    for position in positions:
        await server.sql(
            "INSERT INTO summaries (session_id, until_position, workspace_id, text, model, "
            "created_at) SELECT id, $2, workspace_id, $3, 'm', now() FROM sessions WHERE id = $1",
            *(session_id, position, f"Summary until {position}"),
        )
    folded = "UPDATE sessions SET folded_until = $2 WHERE id = $1"
    await server.sql(folded, session_id, max(positions))


async def folding(server, session_id):
    """How far the session is folded, and the ends of its summaries."""
    (found,) = await server.sql(
        "SELECT folded_until, array(SELECT until_position FROM summaries WHERE session_id = $1 "
        "ORDER BY 1) FROM sessions WHERE id = $1",
        session_id,
    )
    return found
