"""A GraphQL client for tests, with the operations that most of them need."""

import asyncio
import io
import json
from contextlib import asynccontextmanager

import aiohttp

MESSAGE = "id seq position role text clientMessageId finishReason model"
TURN = "id outcome attempt error { code message retryable }"
SESSION = "id seq title phase archived preview"
CALL = "id name state arguments result"
EVENT = f"""
  __typename seq
  ... on TextDelta {{ messageId text reset }}
  ... on ReasoningDelta {{ messageId text reset }}
  ... on MessageStored {{ message {{ {MESSAGE} }} }}
  ... on MessagesRemoved {{ messageIds }}
  ... on TurnStarted {{ turn {{ {TURN} }} }}
  ... on TurnEnded {{ turn {{ {TURN} }} session {{ {SESSION} }} }}
  ... on SessionChanged {{ session {{ {SESSION} }} }}
  ... on UpToDate {{ session {{ {SESSION} }} }}
  ... on ToolCallChanged {{ toolCall {{ {CALL} }} }}
  ... on ApprovalChanged {{ approval {{ id state arguments toolCall {{ {CALL} }} }} }}
  ... on Notice {{ code text }}
"""
FOLLOW = f"""subscription($id: ID!, $after: Int) {{
  sessionEvents(sessionId: $id, afterSeq: $after) {{ {EVENT} }} }}"""
CONVERSE = f"""subscription($input: SendMessageInput!, $cancel: Boolean) {{
  converse(input: $input, cancelOnDisconnect: $cancel) {{ {EVENT} }} }}"""
NOT_STORED = ("TextDelta", "ReasoningDelta", "UpToDate")
PATIENCE_SECONDS = 20


class ApiError(Exception):
    def __init__(self, errors):
        super().__init__(errors)
        self.message = errors[0]["message"]
        self.extensions = errors[0]["extensions"]
        self.code = self.extensions["code"]
        self.field = self.extensions.get("field")


class SocketClosed(Exception):
    def __init__(self, code):
        super().__init__(code)
        self.code = code


async def refused(request):
    """The error that a request must end in."""
    try:
        result = await request
    except (ApiError, SocketClosed) as error:
        return error
    raise AssertionError(f"It was not refused: {result}")


async def eventually(read, seconds=PATIENCE_SECONDS):
    """For what no event reports: read until the answer is truthy."""
    async with asyncio.timeout(seconds):
        while not (result := await read()):  # noqa: ASYNC110
            await asyncio.sleep(0.03)
    return result


def only_field(result):
    if result.get("errors"):
        raise ApiError(result["errors"])
    (value,) = result["data"].values()
    return value


class Stream:
    """Keeps what it has read, and the drafts that a front end would show."""

    def __init__(self, results):
        self._results = results
        self.events = []
        self.drafts = {}

    async def next(self, seconds=PATIENCE_SECONDS):
        async with asyncio.timeout(seconds):
            event = only_field(await anext(self._results))
        self.events.append(event)
        match event.get("__typename"):
            case "TextDelta" | "ReasoningDelta" as kind:
                before = "" if event["reset"] else self.drafts.get(event["messageId"], "")
                self.drafts[event["messageId"]] = before + event["text"] * (kind == "TextDelta")
            case "MessageStored":
                self.drafts.pop(event["message"].get("id"), None)
            case "TurnStarted" | "TurnEnded":
                self.drafts.clear()
        return event

    async def until(self, typename):
        while (event := await self.next())["__typename"] != typename:
            pass
        return event

    async def until_draft(self, text):
        while self.draft != text:
            await self.next()

    async def rest(self):
        """Read until the server completes the stream."""
        try:
            while True:
                await self.next()
        except StopAsyncIteration:
            return self.events

    @property
    def draft(self):
        return "".join(self.drafts.values())

    @property
    def stored(self):
        return [event for event in self.events if event["__typename"] not in NOT_STORED]

    @property
    def seqs(self):
        return [event["seq"] for event in self.stored]

    @property
    def kinds(self):
        return [event["__typename"] for event in self.stored]


class Client:
    """`transport` is how it subscribes: "sse" or "ws"."""

    def __init__(self, http, url, key, transport="sse"):
        self.http, self.url, self.key, self.transport = http, url, key, transport
        self.endpoint = f"{url}/graphql"
        self.headers = {"authorization": f"Bearer {key}"}

    def using(self, *, key=None, url=None, transport=None):
        return Client(self.http, url or self.url, key or self.key, transport or self.transport)

    async def raw(self, query, /, **variables):
        body = io.BytesIO(json.dumps({"query": query, "variables": variables}).encode())
        headers = self.headers | {"content-type": "application/json"}
        async with self.http.post(self.endpoint, data=body, headers=headers) as response:
            return await response.json()

    async def query(self, query, /, **variables):
        """The value of the only root field."""
        return only_field(await self.raw(query, **variables))

    async def mutate(self, field, input_type, selection, /, **input):
        document = f"mutation($input: {input_type}!) {{ {field}(input: $input) {{ {selection} }} }}"
        return await self.query(document, input=input)

    @asynccontextmanager
    async def socket(self):
        async with self.http.ws_connect(
            self.endpoint, protocols=["graphql-transport-ws"], max_msg_size=0
        ) as socket:
            await socket.send_json({"type": "connection_init", "payload": self.headers})
            assert await receive(socket) == {"type": "connection_ack"}
            yield socket

    @asynccontextmanager
    async def subscribe(self, query, /, headers=None, **variables):
        body = {"query": query, "variables": variables}
        if self.transport == "ws":
            async with self.socket() as socket:
                await socket.send_json({"type": "subscribe", "id": "1", "payload": body})
                yield Stream(_SocketResults(socket))
        else:
            headers = {**self.headers, "accept": "text/event-stream", **(headers or {})}
            async with self.http.post(self.endpoint, json=body, headers=headers) as response:
                try:
                    yield Stream(_SseResults(response))
                finally:
                    response.close()

    def follow(self, session_id, after=None, **options):
        return self.subscribe(FOLLOW, id=session_id, after=after, **options)

    def converse(self, text, *, cancel=False, **input):
        return self.subscribe(CONVERSE, input={"text": text, **input}, cancel=cancel)

    async def guest(self, external_id="guest", **input):
        made = await self.mutate(
            "createAccessToken", "CreateAccessTokenInput", "token", externalId=external_id, **input
        )
        return self.using(key=made["token"])

    async def create_agent(self, name="Helper", **input):
        made = await self.mutate(
            "createAgent", "CreateAgentInput", "agent { id }", name=name, **input
        )
        return made["agent"]["id"]

    async def update_agent(self, agent_id, selection="version", **input):
        selection = f"agent {{ {selection} }}"
        return (
            await self.mutate(
                "updateAgent", "UpdateAgentInput", selection, agentId=agent_id, **input
            )
        )["agent"]

    async def create_routine(self, name="Digest", **input):
        made = await self.mutate(
            "createRoutine", "CreateRoutineInput", "routine { id }", name=name, **input
        )
        return made["routine"]["id"]

    async def create_webhook(self, definition_id, **input):
        fields = {"definitionId": definition_id, "type": "WEBHOOK", "enabled": True} | input
        made = await self.mutate(
            "createTrigger", "CreateTriggerInput", "trigger { id webhookUrl }", **fields
        )
        return made["trigger"]

    async def run_routine(self, routine_id, /, **input):
        made = await self.mutate(
            "runRoutine", "RunRoutineInput", "run { id }", routineId=routine_id, **input
        )
        return made["run"]["id"]

    async def run(
        self, run_id, until=("COMPLETED", "FAILED", "CANCELLED", "SKIPPED"), selection=""
    ):
        """The run, once its status is one of `until`."""
        fields = (
            f"id status source input output error {{ code message }} session {{ id }} {selection}"
        )

        async def reached():
            run = await self.query(f"query($id: ID!) {{ run(id: $id) {{ {fields} }} }}", id=run_id)
            return run["status"] in until and run

        return await eventually(reached)

    async def create_session(self, **input):
        made = await self.mutate("createSession", "CreateSessionInput", "session { id }", **input)
        return made["session"]["id"]

    async def import_session(self, *texts, **input):
        """Texts alternate between the user and the assistant."""
        roles = ("USER", "ASSISTANT")
        input.setdefault(
            "messages", [{"role": roles[i % 2], "text": t} for i, t in enumerate(texts)]
        )
        made = await self.mutate("importSession", "ImportSessionInput", "session { id }", **input)
        return made["session"]["id"]

    async def update_session(self, session_id, selection=SESSION, **input):
        selection = f"session {{ {selection} }}"
        changed = await self.mutate(
            "updateSession", "UpdateSessionInput", selection, sessionId=session_id, **input
        )
        return changed["session"]

    async def delete_session(self, session_id):
        return await self.mutate(
            "deleteSession", "SessionIdInput", "deletedId", sessionId=session_id
        )

    async def session(self, session_id, selection=SESSION):
        return await self.query(
            f"query($id: ID!) {{ session(id: $id) {{ {selection} }} }}", id=session_id
        )

    async def transcript(self, session_id):
        session = await self.session(session_id, "messages(last: 100) { nodes { text } }")
        return [message["text"] for message in session["messages"]["nodes"]]

    async def calls(self, session_id):
        """Every tool call of the transcript."""
        parts = f"messages(last: 100) {{ nodes {{ parts {{ ... on ToolCall {{ {CALL} }} }} }} }}"
        nodes = (await self.session(session_id, parts))["messages"]["nodes"]
        return [part for message in nodes for part in message["parts"] if part]

    async def approvals(self, session_id):
        """The ids of the open ones."""
        session = await self.session(session_id, "openApprovals { id }")
        return [approval["id"] for approval in session["openApprovals"]]

    async def decide(self, approval_id, approve=True, **input):
        selection = "approval { state arguments reason }"
        decided = await self.mutate(
            "decideApproval",
            "DecideApprovalInput",
            selection,
            approvalId=approval_id,
            approve=approve,
            **input,
        )
        return decided["approval"]

    async def at_rest(self, session_id):
        """The session and its last turn, once no turn runs."""
        selection = f"{SESSION} lastTurn {{ {TURN} text }}"

        async def resting():
            session = await self.session(session_id, selection)
            return session["phase"] != "RUNNING" and session

        return await eventually(resting)

    async def send(self, text, **input):
        selection = f"afterSeq message {{ {MESSAGE} }} session {{ {SESSION} }}"
        return await self.mutate("sendMessage", "SendMessageInput", selection, text=text, **input)

    async def ask(self, text, turn="", **input):
        """The ended turn, with its session's id as `sessionId`."""
        selection = f"turn {{ {TURN} text {turn} }} session {{ id }}"
        ended = await self.mutate(
            "sendMessageAndWait", "SendMessageInput", selection, text=text, **input
        )
        return ended["turn"] | {"sessionId": ended["session"]["id"]}

    async def stop(self, session_id, **input):
        selection = f"outcome session {{ {SESSION} lastTurn {{ {TURN} }} }}"
        return await self.mutate(
            "stopSession", "StopSessionInput", selection, sessionId=session_id, **input
        )


async def receive(socket, seconds=PATIENCE_SECONDS):
    frame = await socket.receive(seconds)
    if frame.type is not aiohttp.WSMsgType.TEXT:
        # `close_code` becomes 1006 if the server has hung up before our own close is sent.
        raise SocketClosed(
            frame.data if frame.type is aiohttp.WSMsgType.CLOSE else socket.close_code
        )
    return frame.json()


class _Results:
    """Not a generator, so that one left half read needs no closing."""

    def __init__(self, source):
        self._source = source


class _SocketResults(_Results):
    async def __anext__(self):
        message = await receive(self._source, None)
        if message["type"] == "complete":
            raise StopAsyncIteration
        return {"errors": message["payload"]} if message["type"] == "error" else message["payload"]


class _SseResults(_Results):
    async def __anext__(self):
        response = self._source
        if response.status != 200:
            return await response.json()
        while block := (await response.content.readuntil(b"\n\n")).decode():
            fields = dict(line.partition(":")[::2] for line in block.split("\n"))
            if fields.get("event") == " complete":
                raise StopAsyncIteration
            if "data" in fields:
                return json.loads(fields["data"])
        raise ConnectionError("The stream broke off.")
