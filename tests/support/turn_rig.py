"""Levers on a server in this process: hold its model and tools, crash a turn, lose an answer."""

import asyncio
from dataclasses import dataclass

from engine.runner import TurnRunner
from engine.steps import Steps
from infra.bus import Reconnected
from infra.database import DatabaseUnavailable
from infra.jobs import NotNow
from models.jobs import ExpireWaits, RunTurn
from services.recovery import take_from_queue
from services.turns import commit
from services.waits import expire
from tests.support.client import PATIENCE_SECONDS
from tests.support.model_server import Call, Cut, Gate, StreamError, Think

RISKS = {"look": "READ", "note": "WRITE", "erase": "DESTRUCTIVE"}
NUMBERED = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
NEVER = 10**6  # seconds
CALLS = {
    "read": Call("look", {"n": 1}),
    "write": Call("note", {"n": 1}),
    "destructive": Call("erase", {"n": 1}),
    "question": Call("ask_questions", {"questions": [{"id": "q", "text": "Which?"}]}),
    "browser": Call("click", {"n": 1}),
    "unknown": Call("no such tool", {}),
    "malformed": Call("note", '{"n": '),
    "unfitting": Call("erase", {"n": "one"}),
}
ENDINGS = {
    "text": ["Done."],
    "thought": [Think("Hm."), "Done."],
    "nothing": [],
    "blank": [" "],
    "cut": [Cut()],
    "overloaded": [StreamError()],
    "failure": [StreamError("No quota.", "insufficient_quota")],
}
_PROGRESS = """
  SELECT s.epoch, t.id, t.worker_id IS NULL,
    array(SELECT id FROM tool_calls WHERE session_id = s.id AND state = 'RUNNING')
  FROM sessions s LEFT JOIN turns t ON t.id = s.current_turn_id WHERE s.id = $1"""


class Held(Gate):
    """A request that the model or the host has not answered, until its sender hangs up."""

    def __init__(self, among, claim, subject):
        super().__init__()
        self.claim, self.subject, self._among = claim, subject, among
        among.append(self)

    def open(self):
        self._forget()
        super().open()

    async def hold(self):
        try:
            await super().hold()
        finally:
            self._forget()

    def _forget(self):
        if self in self._among:
            self._among.remove(self)


@dataclass
class Step:
    message_id: str
    prompt: object


class Rig:
    """Drives one session at a time. Renewals happen only when it says, and so does recovery."""

    @classmethod
    async def build(cls, start, model, host, monkeypatch):
        rig = cls()
        rig.model, rig.host, rig._renewing = model, host, asyncio.Lock()
        rig._patch(monkeypatch)
        rig.server = await start(models={"model_retry_seconds": 0.001}, rate_limit=0)
        rig.owner, rig.ctx = rig.server.owner, rig.server.app.ctx
        model.answer_with(rig._hold_answer)
        for name, risk in RISKS.items():
            await host.register(rig.owner, name, risk, rig._hold_call, inputSchema=NUMBERED)
        return rig

    def _patch(self, monkeypatch):
        monkeypatch.setattr("engine.runner.RENEW_SECONDS", NEVER)
        monkeypatch.setattr("services.lease.LEASE_SECONDS", NEVER)
        monkeypatch.setattr("engine.claim.RETRY_SECONDS", 0.001)
        monkeypatch.setattr("services.stopping.OWNER_PATIENCE_SECONDS", 0.02)
        start, run, publish = TurnRunner.start, Steps.run, commit.Commits._publish

        def starting(runner):
            self._runner = runner
            start(runner)

        async def stepping(steps, claim, models, prompt):
            try:
                return await run(steps, claim, models, prompt)
            finally:
                self.steps.append(Step(claim.writer.draft.message_id, prompt))

        def publishing(commits, edit):
            if edit.session.id == self.session_id and not edit.is_empty:
                self._lose_in -= 1
                if self._lose_in == 0:
                    self._unheard = self.ownerless = True
                    raise DatabaseUnavailable("The answer was lost.")
            publish(commits, edit)

        monkeypatch.setattr(TurnRunner, "start", starting)
        monkeypatch.setattr(Steps, "run", stepping)
        monkeypatch.setattr(commit.Commits, "_publish", publishing)
        self.session_id = None

    async def open_session(self, **input):
        self.steps, self._answers, self._calls = [], [], []
        self._lose_in, self._unheard = 0, False
        self.ownerless = False  # whether we have given an open turn cause to have no owner
        self.ctx.slots.limit = self.ctx.settings.max_turns
        self.model.requests.clear()
        self.model.refusals.clear()
        self.host.calls.clear()
        self.session_id = await self.owner.create_session(**input)
        return self.session_id

    async def sql(self, query):
        return await self.server.sql(query, self.session_id)

    @property
    def claim(self):
        return self._runner._running.get(self.session_id, (None,))[0]

    @property
    def held_answers(self):
        return [held for held in self._answers if held.claim is self.claim]

    @property
    def held_calls(self):
        ours = [held for held in self._calls if held.claim is self.claim]
        return sorted(ours, key=lambda held: held.subject)

    def _hold_answer(self, request):
        answer = []
        answer.append(Held(self._answers, self.claim, answer))
        return answer

    async def _hold_call(self, call, request):
        await Held(self._calls, self.claim, call.call_id).hold()
        return {"got": call.arguments}

    def answer(self, *steps, more=False):
        """Have the model say this. With `more`, it is then held again."""
        for held in self.held_answers:
            held.subject.extend(steps)
            if more:
                held.subject.append(Held(self._answers, held.claim, held.subject))
            held.open()

    def crash(self):
        if claim := self.claim:
            self.ownerless = True
            self._runner._drop(claim)

    def hand_over(self, *, at_once):
        if claim := self.claim:
            claim.leave(at_once=at_once)

    def lose_answer(self, of_commit=1):
        """That commit from now lands, and whoever made it learns only that the connection broke."""
        self._lose_in = of_commit

    def fill_slots(self):
        """Turns wait in the job queue, until `recover`."""
        self.ctx.slots.limit = 0

    async def recover(self):
        """What the job queue and the lease's renewals would do in a few seconds."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while True:
                self.ctx.slots.limit, self.ownerless = self.ctx.settings.max_turns, False
                ((epoch, turn_id, is_queued, _),) = await self.sql(_PROGRESS)
                if is_queued and turn_id:
                    try:
                        await take_from_queue(self.ctx, RunTurn(self.session_id, turn_id))
                    except (DatabaseUnavailable, NotNow):
                        continue
                elif turn_id and not (self.claim and self.claim.epoch == epoch):
                    await self._renew()
                elif not self.ownerless:
                    return

    async def expire(self, wait_id):
        past = "UPDATE waits SET expires_at = now() - interval '1s' WHERE id = $1"
        async with self.server.db.transaction() as tx:  # as any write does, for copies in memory
            raised = "UPDATE sessions SET revision = revision + 1 WHERE id = $1"
            await tx.runner.execute(raised, self.session_id)
            await tx.runner.execute(f"{past} AND state = 'OPEN' AND kind <> 'QUESTIONS'", wait_id)
        try:
            await expire(self.ctx, ExpireWaits(self.session_id))
        except DatabaseUnavailable:
            await expire(self.ctx, ExpireWaits(self.session_id))

    async def settle(self):
        """Wait until nothing more happens by itself. Returns whether a turn is open."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while True:
                    if self._unheard:
                        self._unheard = False
                        self.ctx.bus.deliver(Reconnected())
                        await self._renew()
                    (progress,) = await self.sql(_PROGRESS)
                    if not self._unheard and self._is_still(*progress):
                        return progress[1] is not None
                    await asyncio.sleep(0.001)
        except TimeoutError:
            raise AssertionError(f"The turn neither ends nor waits for us: {progress}") from None

    async def _renew(self):
        async with self._renewing:
            await self._runner._renew()

    def _is_still(self, epoch, turn_id, is_queued, running):
        if (claim := self.claim) is None:
            return turn_id is None or is_queued or self.ownerless
        if claim.epoch != epoch or claim._must_interrupt():
            return False
        if running:
            return {held.subject for held in self.held_calls} == set(running)
        return bool(self.held_answers)
