"""Levers on a server in this process: hold its model and tools, crash a turn, lose an answer."""

import asyncio
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass

from engine.compaction import compact
from engine.runner import TurnRunner
from engine.steps import Steps
from infra.bus import Reconnected
from infra.database import DatabaseUnavailable
from infra.jobs import NotNow, enqueue
from models.jobs import Compact, ExpireWaits, RunTurn, SyncChild
from services.children import sync_child
from services.recovery import take_from_queue
from services.turns import commit
from services.waits import expire
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES
from tests.support.children import delegate
from tests.support.client import PATIENCE_SECONDS
from tests.support.model_server import Call, Cut, Gate, StreamError, Think

MODELS = (CHAT, RESPONSES, ANTHROPIC)
IN_A_FORK = "Is this the fork?"
MARK = re.compile(r"\[(?:message|report) \d+ of \w+\]")
RISKS = {"look": "READ", "note": "WRITE", "erase": "DESTRUCTIVE"}
NUMBERED = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
NEVER = 10**6  # seconds
CALLS = {
    "read": Call("look", {"n": 1}),
    "write": Call("note", {"n": 1}),
    "destructive": Call("erase", {"n": 1}),
    "question": Call("ask_questions", {"questions": [{"id": "q", "text": "Which?"}]}),
    "browser": Call("click", {"n": 1}),
    "spawn": delegate("Find out"),
    "spawn later": delegate("Find out", wait=False, context="fork"),
    "wait": Call("wait_for_agents", {}),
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
    array(SELECT id FROM tool_calls WHERE session_id = s.id AND state = 'RUNNING'
      AND name <> 'spawn_agent')
  FROM sessions s LEFT JOIN turns t ON t.id = s.current_turn_id WHERE s.id = $1"""
_CHILDREN = """
  SELECT c.id, t.id, t.worker_id IS NULL, t.stop_requested_at IS NOT NULL
  FROM sessions c JOIN turns t ON t.id = c.current_turn_id WHERE c.parent_id = $1"""
_DUE = """
  SELECT compaction->>'until_position' IS NOT NULL, array(SELECT child_id FROM waits
    WHERE session_id = $1 AND state = 'OPEN' AND child_id IS NOT NULL)
  FROM sessions WHERE id = $1"""
_BY_HAND = (SyncChild, Compact)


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
    era: tuple  # within one, a prompt only grows


class Rig:
    """Drives one session at a time. Renewals happen only when it says, and so does recovery.

    It runs the jobs of sub-agents and compaction itself, each twice, as the queue may.
    """

    @classmethod
    async def build(cls, start, model, host, monkeypatch):
        rig = cls()
        rig.model, rig.host, rig._renewing = model, host, asyncio.Lock()
        rig._working, rig._numbers = asyncio.Lock(), itertools.count()
        rig._patch(monkeypatch)
        sizes = dict.fromkeys(MODELS, 200_000)
        models = {"model_retry_seconds": 0.001, "model_context_tokens": sizes}
        rig.server = await start(models=models, rate_limit=0)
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

        async def stepping(steps, claim, models, prompt, **options):
            era = claim.state.session.rewrites, claim.state.session.folded_until
            try:
                return await run(steps, claim, models, prompt, **options)
            finally:
                self.steps.append(Step(claim.writer.draft.message_id, prompt, era))

        async def enqueuing(tx, jobs):
            if others := [job for job in jobs if not isinstance(job.payload, _BY_HAND)]:
                await enqueue(tx, others)

        def publishing(commits, edit):
            if self.session_id in (edit.session.id, edit.session.parent_id or ""):
                self._jobs += [j.payload for j in edit.jobs if isinstance(j.payload, _BY_HAND)]
            if edit.session.id == self.session_id and not edit.is_empty:
                self._lose_in -= 1
                if self._lose_in == 0:
                    self._unheard = self.ownerless = True
                    raise DatabaseUnavailable("The answer was lost.")
            publish(commits, edit)

        monkeypatch.setattr(TurnRunner, "start", starting)
        monkeypatch.setattr(Steps, "run", stepping)
        monkeypatch.setattr(commit, "enqueue", enqueuing)
        monkeypatch.setattr(commit.Commits, "_publish", publishing)
        self.session_id = None

    async def open_session(self, **input):
        self.steps, self._answers, self._calls = [], [], []
        self.held_reports, self._jobs = [], []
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
        said, answer = "\n".join(text for _, text in request.messages), []
        if "<fold_data>" in said:  # a summary that loses nothing, and hides no repeat
            return " ".join(["In short:", *MARK.findall(said)])
        if IN_A_FORK in said:
            return "It is."
        among = self.held_reports if "You are a sub-agent" in said else self._answers
        answer.append(Held(among, self.claim, answer))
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

    def report(self, held, *, fails=False):
        """Have a sub-agent end its turn."""
        mark = f"[report {next(self._numbers)} of {self.session_id}]"
        held.subject.extend(ENDINGS["failure"] if fails else [mark])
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
                    others_rest = await self._others_rest()
                    (progress,) = await self.sql(_PROGRESS)
                    is_quiet = others_rest and not (self._unheard or self._jobs)
                    if is_quiet and self._is_still(*progress):
                        return progress[1] is not None
                    await asyncio.sleep(0.001)
        except TimeoutError:
            state = [await self.sql(query) for query in (_PROGRESS, _DUE, _CHILDREN)]
            raise AssertionError(f"Something neither ends nor waits for us: {state}") from None

    async def _others_rest(self):
        """Whether no compaction is due, and just the awaited sub-agents work, held by us."""
        ctx = self.ctx
        async with self._working:
            while self._jobs:
                with suppress(DatabaseUnavailable):
                    for job in self._jobs[:1] * 2:
                        if isinstance(job, SyncChild):
                            await sync_child(ctx, job)
                        else:
                            await compact(ctx, ctx.asides._setups, ctx.asides._steps, job)
                    del self._jobs[0]
        ((compacts, awaited),), working = await self.sql(_DUE), await self.sql(_CHILDREN)
        queued = [RunTurn(child, turn) for child, turn, is_queued, _ in working if is_queued]
        if queued and ctx.slots.limit:
            with suppress(NotNow):
                await take_from_queue(ctx, queued[0])
            return False
        return (
            not (compacts or any(is_stopping for *_, is_stopping in working))
            and set(awaited) == {child for child, *_ in working}
            and len(self.held_reports) == len(working) - len(queued)
        )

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
