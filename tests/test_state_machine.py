"""Any mix of inputs, edits, forks, summaries, sub-agents and crashes leaves a session whole.

The model and the host hold every request until a rule answers it, so the other rules happen in
the middle of steps and calls. ANTIPHON_TEST_EXAMPLES asks for a longer run, which also shrinks.
"""

import asyncio
import os
from contextlib import AsyncExitStack
from functools import wraps

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.support import session_checks as checks
from tests.support.children import GROUPS
from tests.support.model_server import Think
from tests.support.session_user import User
from tests.support.turn_rig import CALLS, ENDINGS, IN_A_FORK, Rig

EXAMPLES = int(os.environ.get("ANTIPHON_TEST_EXAMPLES", 0))
SCENES = ["as it is", "in a write", "after calls", "queued", "talked on", "as it is"]

picks = st.integers(0, 3)
rarely = st.sampled_from([False, False, False, True])
kinds = st.sampled_from(["destructive", "write", "read", "question", "browser", "spawn"])
steps_with_calls = st.lists(kinds | st.sampled_from([*CALLS]), min_size=1, max_size=4)
scenes = st.tuples(st.sampled_from(SCENES), steps_with_calls)


def action(**strategies):
    """An async rule, which first sets a scene. With `racing`, the next does not wait for it.

    No rule has a precondition, since what a race leaves behind must not change what is drawn.
    """

    def decorate(method):
        def run(self, scene, racing, **drawn):
            self.run(self.set_scene(*scene))
            self.run(self.begin(method(self, **drawn), racing))

        run.__name__ = method.__name__
        return rule(scene=scenes, racing=rarely, **strategies)(run)

    return decorate


def in_loop(method):
    return wraps(method)(lambda self, **drawn: self.run(method(self, **drawn)))


def pick_from(items, pick):
    """Counts from the newest."""
    return items[-1 - pick % len(items)] if items else None


class Sessions(RuleBasedStateMachine):
    def __init__(self, rig, loop, agents):
        super().__init__()
        self.rig, self.owner, self.agents = rig, rig.owner, agents
        self.run = lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()
        self.stack, self.racing = AsyncExitStack(), []
        self.is_sound, self.forks = False, []

    @initialize(
        model=st.sampled_from(checks.MODELS),
        mode=st.sampled_from(["AUTO", "ASK"]),
        declines=rarely,
        folds=st.booleans(),
    )
    @in_loop
    async def open_session(self, model, mode, declines, folds):
        self.mode, self.folds = mode, folds
        self.id = await self.rig.open_session(
            agentId=self.agents[declines], model=model, approvalMode=mode
        )
        self.user = User(self.owner, self.id)
        self.live = await self.stack.enter_async_context(self.follow())

    def follow(self):
        return self.owner.subscribe(checks.EVENTS, id=self.id)

    async def set_scene(self, scene, calls):
        """Few runs would get this far by single rules."""
        self.is_sound = False
        if scene == "as it is" or self.racing:
            return
        await self.make_calls(["write", calls[0]] if scene == "in a write" else calls)
        await self.rig.settle()
        if scene == "in a write":
            await self.respond_to_all()
        elif scene != "after calls":
            await self.reach_model()
            if scene == "queued":
                await self.user.say()
            else:
                self.rig.answer("Still here.")
        await self.check()

    async def begin(self, work, racing):
        self.racing.append(asyncio.create_task(work))
        if not racing:
            await self.finish_races()

    async def finish_races(self):
        await asyncio.gather(*self.racing)
        self.racing.clear()

    async def reach_model(self):
        """Do whatever it takes for a step to be in flight."""
        tries = 0
        while not self.rig.held_answers:
            assert (tries := tries + 1) < 100, "no turn gets as far as the model"
            await self.rig.recover()
            if not await self.rig.settle():
                await self.user.say()
            for held in self.rig.held_calls:
                held.open()

    async def make_calls(self, calls, thinks=False):
        await self.reach_model()
        self.rig.answer(*[Think("Hm.")] * thinks, *(CALLS[kind] for kind in calls))

    async def respond_to_all(self):
        while wait := await self.pick_wait(0, late=False):
            await self.user.respond_to(*wait, refuse=False, edit=False)

    async def turn_ids(self):
        rows = await self.rig.sql("SELECT id FROM turns WHERE session_id = $1 ORDER BY id")
        return [turn_id for (turn_id,) in rows]

    async def pick_wait(self, pick, late):
        which = "true" if late else "state = 'OPEN'"
        query = "SELECT id, kind, call_id FROM waits WHERE session_id = $1 AND child_id IS NULL"
        return pick_from(await self.rig.sql(f"{query} AND {which} ORDER BY id"), pick)

    async def pick_message(self, pick, which="true"):
        query = "SELECT id, position FROM messages WHERE session_id = $1 AND position IS NOT NULL"
        rows = await self.rig.sql(f"{query} AND removed_at IS NULL AND {which} ORDER BY position")
        return pick_from(rows, pick) or (None, None)

    @action(
        when_busy=st.sampled_from(["QUEUE", "QUEUE", "REJECT", "INTERRUPT"]),
        plain=rarely,
        repeat=rarely,
        pick=picks,
    )
    async def send(self, when_busy, plain, repeat, pick):
        await self.user.say(
            repeat and pick_from([*self.user.sent], pick), when_busy, browser=not plain
        )

    @action(by=st.sampled_from(["clientMessageId", "latest", "turnId"]), pick=picks)
    async def stop(self, by, pick):
        if by == "clientMessageId" and pick % 2 == 0:
            await self.user.say()
        known = {"turnId": await self.turn_ids(), "clientMessageId": [*self.user.sent]}
        name = pick_from(known.get(by), pick // 2)
        outcome = await self.user.stop(**{by: name} if name else {})
        if outcome == "STOPPED" and by == "turnId" and name:
            stopped = await self.rig.server.sql("SELECT outcome FROM turns WHERE id = $1", name)
            assert stopped == [("CANCELLED",)]

    @action(pick=picks, late=rarely, refuse=rarely, edit=rarely, count=st.integers(1, 3))
    async def respond(self, pick, late, refuse, edit, count):
        for _ in range(count):
            if wait := await self.pick_wait(pick, late):
                await self.user.respond_to(*wait, refuse, edit)

    @action(pick=picks)
    async def expire(self, pick):
        if wait := await self.pick_wait(pick, late=False):
            await self.rig.expire(wait[0])

    @action(send_first=st.booleans())
    async def read_queued(self, send_first):
        if send_first:
            await self.user.say()
        await self.user.call(
            "readQueuedMessages", "SessionIdInput", "session { id }", sessionId=self.id
        )

    @action(older=rarely)
    async def retry(self, older):
        if turn_id := pick_from(await self.turn_ids(), older):
            await self.user.call(
                "retryTurn", "TurnIdInput", "turn { id }", ["INVALID_STATE"], turnId=turn_id
            )

    @action(pick=picks, insists=st.booleans(), folded=st.booleans())
    async def edit(self, pick, insists, folded):
        if folded:
            await self.user.compact()
        message_id, start = await self.pick_message(pick, "role = 'USER'")
        end = message_id and await self.user.edit(message_id)
        if message_id and insists and not end:
            await self.user.stop()
            await self.rig.settle()
            end = await self.user.edit(message_id)
        if end:
            between = await self.rig.sql(
                "SELECT client_message_id FROM messages WHERE session_id = $1 "
                f"AND position >= {start} AND position < {end}"
            )
            self.user.withdrawn |= {text for (text,) in between}

    @action(pick=picks, whole=st.booleans())
    async def fork(self, pick, whole):
        await self.make_fork(*() if whole else await self.pick_message(pick))

    async def make_fork(self, at=None, position=None):
        made = await self.user.call(
            "forkSession",
            "ForkSessionInput",
            "session { id }",
            ["VALIDATION_FAILED"] if at else (),  # an edit has just dropped it
            sessionId=self.id,
            atMessageId=at,
        )
        if made:
            self.forks.append((made["session"]["id"], position))

    async def check_fork(self, fork_id, position):
        """It is as it was made, whatever its original has done since, and it answers."""
        copy = await checks.snapshot(self.rig, fork_id)
        assert (copy["phase"], copy["seq"]) == ("IDLE", 0)
        assert position is None or copy["messages"][-1]["position"] == position
        assert not {call["state"] for call in checks.calls_of(copy)} & {"PENDING", "RUNNING"}
        assert (await self.owner.ask(IN_A_FORK, sessionId=fork_id))["text"] == "It is."
        checks.check_view(self.rig.steps[-1], copy)
        await self.owner.delete_session(fork_id)

    @action()
    async def compact(self):
        await self.user.compact()

    @action(spawns=st.lists(st.sampled_from(["spawn", "spawn later"]), min_size=1, max_size=3))
    async def spawn(self, spawns):
        await self.make_calls(spawns)

    @action(pick=picks, every=st.booleans(), fails=rarely, lost=rarely)
    async def sub_agents_report(self, pick, every, fails, lost):
        await self.rig.settle()
        if lost:
            self.rig.lose_answer()
        held = list(self.rig.held_reports)
        for each in held if every or not held else [pick_from(held, pick)]:
            self.rig.report(each, fails=fails)

    @action()
    async def model_streams(self):
        await self.reach_model()
        self.rig.answer("So far ", more=True)

    @action(ending=st.sampled_from([*ENDINGS, "failure"]), lost=rarely)
    async def model_ends(self, ending, lost):
        await self.reach_model()
        if lost:
            self.rig.lose_answer()
        self.rig.answer(*ENDINGS[ending])

    @action(calls=steps_with_calls, thinks=rarely)
    async def model_calls(self, calls, thinks):
        await self.make_calls(calls, thinks)

    @action(pick=picks, every=st.booleans())
    async def host_answers(self, pick, every):
        held = self.rig.held_calls
        for each in held if every or not held else [pick_from(held, pick)]:
            each.open()

    @action(times=st.sampled_from([1, 1, 1, 2, 3]), stays_down=st.booleans())
    async def crash(self, times, stays_down):
        for left in reversed(range(times)):
            self.rig.crash()
            if left or not stays_down:
                await self.rig.recover()

    @action(at_once=st.booleans(), queued=st.booleans())
    async def hand_over(self, at_once, queued):
        if queued:
            self.rig.fill_slots()
        self.rig.hand_over(at_once=at_once)

    @action(of_commit=st.integers(1, 3))
    async def lose_answer(self, of_commit):
        self.rig.lose_answer(of_commit)

    @invariant()
    @in_loop
    async def is_whole(self):
        if not self.racing:
            await self.check()
        self.is_sound = True

    async def check(self):
        await self.rig.settle()
        session = await checks.snapshot(self.rig)
        await checks.check_stream(self.live, session)
        if session["phase"] != "RUNNING":
            await checks.check_rest(self.rig, session)
        checks.check_host(self.rig, session, self.user.approved, writes_ask=self.mode == "ASK")
        await checks.check_reports(self.rig, session)
        held = session["messages"] + session["queuedMessages"]
        texts = [message["text"] for message in held if message["role"] == "USER"]
        assert len(set(texts)) == len(texts), "a message is there twice"
        assert set(texts) == self.user.sent.keys() - self.user.withdrawn
        return session

    async def come_to_rest(self):
        while True:
            await self.rig.recover()
            if not (await self.rig.settle() or self.rig.held_reports):
                return await self.check()
            for held in list(self.rig.held_reports):
                self.rig.report(held)
            self.rig.answer("The end.")
            for held in self.rig.held_calls:
                held.open()

    @in_loop
    async def teardown(self):
        async with self.stack:
            try:
                if self.is_sound:
                    await self.finish()
            finally:
                await asyncio.gather(*self.racing, return_exceptions=True)
                self.rig.lose_answer(0)
                self.rig.crash()
                if hasattr(self, "id"):
                    await self.owner.delete_session(self.id)

    async def finish(self):
        await self.finish_races()
        await self.make_fork()
        if self.folds:  # while reports and approvals are still due
            await self.user.compact()
        await self.come_to_rest()
        self.rig.lose_answer(0)
        await self.user.say()
        session = await self.come_to_rest()
        assert session["messages"][-1]["text"] == "The end.", "it took no more messages"
        checks.check_view(self.rig.steps[-1], session)
        await self.respond_to_all()
        session = await self.come_to_rest()
        assert session["phase"] == "IDLE"
        async with self.follow() as replay:
            await checks.check_stream(replay, session)
        for fork in self.forks:
            await self.check_fork(*fork)
        await checks.check_turns(self.rig)
        checks.check_history(self.rig, session)


# The server draws its jitter in one thread while Hypothesis, in another, watches `random`.
@pytest.mark.filterwarnings("ignore:Do not use the `random` module inside strategies")
@pytest.mark.timeout(500 + 5 * EXAMPLES)
async def test_a_session_stays_whole_whatever_happens(start, model, host, monkeypatch):
    rig = await Rig.build(start, model, host, monkeypatch)
    agents = [
        await rig.owner.create_agent(
            f"Helper {declines}", toolGroups=GROUPS, declineApprovalsOnMessage=declines
        )
        for declines in (False, True)
    ]
    loop = asyncio.get_running_loop()
    chosen = settings(
        max_examples=EXAMPLES or 40,
        stateful_step_count=20,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate, Phase.shrink] if EXAMPLES else [Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    machine = seed(1)(lambda: Sessions(rig, loop, agents))
    await asyncio.to_thread(run_state_machine_as_test, machine, settings=chosen)
