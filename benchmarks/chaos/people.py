"""People who talk to an agent, and the subscribers who follow their sessions."""

import asyncio
import itertools
import random
from contextlib import asynccontextmanager, contextmanager

import aiohttp

from benchmarks.chaos.history import Sent, Subscriber
from tests.support.client import NOT_STORED, ApiError, SocketClosed

EXCHANGES = ("plain", "wait", "queue", "stop", "interrupt", "write", "erase", "delegate", "relay")
FIRST_PATIENCE_SECONDS = 2  # well within a freeze, so a frozen server wakes to stale requests
MOST_PATIENCE_SECONDS = 30
RETRY_SECONDS = 0.7
POLL_SECONDS = 0.7
DROP_CHANCE, STALL_CHANCE = 0.05, 0.03  # at each event

_FOLLOW = """subscription($id: ID!, $after: Int) { sessionEvents(sessionId: $id, afterSeq: $after) {
  __typename seq
  ... on TextDelta { messageId text reset }
  ... on MessageStored { message { id text } } } }"""


class Network:
    """Reaches any server, and tries again as the docs tell clients to."""

    def __init__(self, cluster, history, seed):
        self._urls = [server.owner.url for server in cluster.servers]
        self._chance = random.Random(f"{seed} network")
        self.history = history

    def anywhere(self, client):
        return client.using(url=self._chance.choice(self._urls))

    async def persist(self, client, request):
        """Each try goes to the next server, and a time-out makes it more patient."""
        patience = FIRST_PATIENCE_SECONDS
        urls = itertools.cycle(self._chance.sample(self._urls, len(self._urls)))
        while True:
            with self.noting_errors():
                try:
                    async with asyncio.timeout(patience):
                        return await request(client.using(url=next(urls)))
                except TimeoutError:
                    patience = min(2 * patience, MOST_PATIENCE_SECONDS)
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    @contextmanager
    def noting_errors(self):
        errors = self.history.errors
        try:
            yield
        except ApiError as error:
            errors[error.code] += 1
        except SocketClosed as closed:
            errors[f"close {closed.code or 1006}"] += 1
        except StopAsyncIteration:
            errors["stream completed"] += 1
        except TimeoutError:
            errors["no answer"] += 1
        except aiohttp.ClientResponseError as error:
            errors[f"HTTP {error.status}"] += 1
        except (aiohttp.ClientError, ConnectionError):
            errors["connection lost"] += 1


class Follower:
    """It never times out, since coming back would hide a stream that has fallen silent."""

    def __init__(self, network, client, session_id, chance, stall_seconds):
        self._network, self._client, self._chance = network, client, chance
        self._stall_seconds = stall_seconds  # without them it neither stalls nor drops
        self._seq = 0
        self._heard = asyncio.Event()
        self._record = Subscriber(session_id, client.transport)
        network.history.subscribers.append(self._record)

    async def follow(self):
        while True:
            with self._network.noting_errors():
                await self._read_a_connection()
            await asyncio.sleep(RETRY_SECONDS)

    async def catch_up(self, seq):
        self._record.through = seq
        while self._seq < seq:
            self._heard.clear()
            await self._heard.wait()

    async def _read_a_connection(self):
        client, faults = self._network.anywhere(self._client), self._network.history.faults
        async with client.subscribe(_FOLLOW, id=self._record.session_id, after=self._seq) as stream:
            while True:
                event = await stream.next(seconds=None)
                self._record.events.append(event)
                if event["__typename"] not in NOT_STORED:
                    self._seq = event["seq"]
                    self._heard.set()
                luck = self._chance.random() if self._stall_seconds else 1
                if luck < DROP_CHANCE:
                    faults["client dropped"] += 1
                    return
                if luck < DROP_CHANCE + STALL_CHANCE:
                    faults["client stalled"] += 1
                    await asyncio.sleep(self._chance.uniform(0, self._stall_seconds))


class Conversation:
    """One session. Its first message opens it, so that a retry cannot open a second."""

    def __init__(self, network, person, agent_id, name, chance, stall_seconds):
        self._network, self._person, self._agent_id = network, person, agent_id
        self._name, self._chance, self._stall_seconds = name, chance, stall_seconds
        self._history = network.history
        self._count = self._seq = 0
        self._followers = {}  # with the task of each
        self.session_id = None

    @property
    def next_name(self):
        return f"{self._name}.{self._count}"

    @asynccontextmanager
    async def followed(self):
        """Leaving waits until the subscribers have heard all of it."""
        async with asyncio.TaskGroup() as self._tasks:
            yield self
            for follower, task in self._followers.items():
                await follower.catch_up(self._seq)
                task.cancel()

    async def exchange(self, kind):
        match kind:
            case "wait":
                await self._send_and_wait()
            case "queue":
                for order in ("slow", "write", "plain"):
                    await self.send(order)
            case "stop":
                running, _, queued = [await self.send(o) for o in ("endless", "plain", "plain")]
                await self._stop(queued)
                await asyncio.sleep(self._chance.uniform(0, 2.5))
                await self._stop(running)
            case "interrupt":
                await self.send("endless")
                await asyncio.sleep(self._chance.uniform(0, 2.5))
                await self.send("plain", whenBusy="INTERRUPT")
            case order:
                await self.send(order)
        await self._until_idle()

    async def send(self, order, **input):
        name, text, input = self._compose(order, input)
        sent = await self._persist(lambda client: client.send(text, **input))
        self._note(Sent(name, text, sent["session"]["id"], sent["message"]["position"] is None))
        return name

    async def _send_and_wait(self):
        name, text, input = self._compose("plain", {})
        turn = await self._persist(lambda client: client.ask(text, **input))
        self._note(Sent(name, text, turn["sessionId"]))

    def _compose(self, order, input):
        name = self.next_name
        self._count += 1
        target = {"sessionId": self.session_id, "agentId": self._agent_id, "clientMessageId": name}
        return name, f"#{name} {order}", target | input

    def _note(self, sent):
        self._history.sent.append(sent)
        if self.session_id is None:
            self.session_id = sent.session_id
            transports = self._chance.sample(["sse", "ws"], 2)
            for transport, stalls in zip(transports, (0, self._stall_seconds), strict=True):
                client = self._person.using(transport=transport)
                chance = random.Random(self._chance.random())
                follower = Follower(self._network, client, self.session_id, chance, stalls)
                self._followers[follower] = self._tasks.create_task(follower.follow())

    async def _stop(self, name):
        stop = await self._persist(lambda c: c.stop(self.session_id, clientMessageId=name))
        self._history.stops[name] = stop["outcome"]

    async def _until_idle(self):
        """No further message is sent before then, as it might set a stuck session going again."""
        selection = "phase seq openApprovals { id toolCall { id } }"
        while True:
            await asyncio.sleep(POLL_SECONDS)
            session = await self._persist(lambda c: c.session(self.session_id, selection))
            if session["phase"] == "IDLE":
                self._seq = session["seq"]
                return
            for approval in session["openApprovals"]:
                await self._decide(approval)

    async def _decide(self, approval):
        approve = len(self._history.approvals) % 4 != 3
        decided = await self._persist(lambda client: client.decide(approval["id"], approve))
        self._history.approvals[approval["id"]] = approval["toolCall"]["id"], decided["state"]

    def _persist(self, request):
        return self._network.persist(self._person, request)
