"""When a session is folded: near its model's limit, when the model asks, or on request."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial

from engine.claim import Claim, Interrupted, patiently
from engine.folding import Unit, to_fold, units_of
from engine.history import Placed, build_prompt, place
from engine.inputs import Input
from engine.providers.base import Prompt, estimate_input
from engine.steps import Attempt, Steps
from engine.summariser import Fold, FoldFailed, Outdated
from infra.tasks import sized
from models.events import EventType
from models.jobs import Compact
from models.messages import MessageRole
from models.sessions import Session
from models.summaries import CompactionOutcome
from models.turns import Failure, TurnOutcome
from services.context import Context
from services.errors import Refusal
from services.events import current_session
from services.model_catalog import ModelCatalog
from services.tools.built_in import COMPACT_CONVERSATION, COMPACTING
from services.turns.advance import end_turn
from services.turns.commit import Decision, commit
from services.turns.compaction import announce_fold, report_fold
from services.turns.edit import Edit
from services.turns.limits import budget_reached
from services.turns.setup import Setup, Setups, stand_in_turn
from services.turns.steps import add_call, call_row
from services.usage.allowances import missing_price

MAX_FOLDS = 3  # in a row, without a step that fits
FULL = 0.9
_MOST_FOR_THE_ANSWER = 32_000
_FITS_ANY_MODEL = 1500  # tokens; below this the catalogue is not even asked


async def input_limit(catalog: ModelCatalog, setup: Setup) -> int | None:
    """The model's context, less room for its answer."""
    if (context := (await catalog.describe(setup.models[0])).context_tokens) is None:
        return None
    answer = setup.config.max_output_tokens or min(context // 5, _MOST_FOR_THE_ANSWER)
    return context - min(answer, context // 2)


async def _room(ctx: Context, setup: Setup, resolved: Prompt) -> int | None:
    """What that leaves for the history."""
    limit = await input_limit(ctx.catalog, setup)
    return limit and limit - estimate_input(replace(resolved, entries=()))


def _asked_until(setup: Setup) -> int:
    """The position of the last step if it asked for a fold, and else 0."""
    for said in reversed(setup.transcript):
        if said.role == MessageRole.ASSISTANT:
            for call in said.calls:
                # By its result too, since an application's tool may have that name.
                if call.name == COMPACT_CONVERSATION.name and call.result == COMPACTING:
                    return said.position
            break
    return 0


class TurnFolder:
    """Keeps the input of one attempt of a turn within its model's limit."""

    def __init__(self, claim: Claim, steps: Steps) -> None:
        self._claim = claim
        self._steps = steps
        self._folds = 0
        self._overflow: str | None = None  # how the provider said that the last input was too long
        self._was_refused = False
        self._granted = 0  # the position of the last step that asked for a fold

    async def prepare(self, setup: Setup) -> Input | None:
        """None if it has folded instead, so that the step must be read again."""
        count = len(setup.transcript)
        prompt = await sized(count, build_prompt, setup)
        resolved = await patiently(lambda: self._steps.attachments.resolve(prompt, setup.models[0]))
        given = Input(setup, prompt, await sized(count, estimate_input, resolved))
        if (until := _asked_until(setup)) > self._granted:
            self._granted = until
            if await self._fold_as_asked(setup, resolved, until):
                return None
        if given.estimate * given.ratio < _FITS_ANY_MODEL and not self._overflow:
            return given
        limit = await input_limit(self._claim.ctx.catalog, setup)
        full = limit * FULL / given.ratio if limit else float("inf")
        if given.estimate <= full and not self._overflow:
            return given
        fixed = estimate_input(replace(resolved, entries=()))
        room = min(full, given.estimate) - fixed
        placed = await sized(count, place, setup)
        units = to_fold(
            await sized(count, units_of, placed, resolved.entries), room / 2**self._folds
        )
        may_help = units and self._folds < MAX_FOLDS and not (limit and fixed > limit)
        if not (may_help and (room > 0 or self._overflow)):
            if self._overflow and (self._was_refused or self._folds):
                await self._give_up(setup)
            return given  # an estimate alone fails no turn
        try:
            await self._fold(setup, placed, units, room)
        except FoldFailed as failed:
            await self.commit(partial(_fail, failed.failure))
        return None

    async def must_repeat(self, given: Input, attempt: Attempt) -> bool:
        """Learns from the provider's answer whether the input fitted."""
        error, tokens = attempt.error, attempt.usage.input_tokens if attempt.usage else 0
        self._was_refused = bool(error and error.code == "CONTEXT_TOO_LONG" and not attempt.parts)
        self._overflow = error.message if error and self._was_refused else None
        if self._was_refused:
            await self.commit(attempt.record)
        elif tokens > _FITS_ANY_MODEL and attempt.model == given.setup.models[0]:
            context = (await self._claim.ctx.catalog.describe(attempt.model)).context_tokens
            if context and tokens > context:
                self._overflow = f"It read {tokens:,} tokens, and its limit is {context:,}."
        if self._overflow is None:
            self._folds = 0
        return self._was_refused

    async def _fold_as_asked(self, setup: Setup, resolved: Prompt, until: int) -> bool:
        """False if nothing is left to fold. The turn can do without it, so a failure ends none."""
        placed, units = await _foldable(setup, resolved, until)
        if not units:
            return False
        try:
            await self._fold(setup, placed, units, await _room(self._claim.ctx, setup, resolved))
        except FoldFailed as failed:
            await self.commit(partial(report_fold, ending=failed.failure, automatic=True))
        return True

    async def _fold(
        self, setup: Setup, placed: list[Placed], units: list[Unit], room: float | None
    ) -> None:
        await self.commit(announce_fold)
        try:
            await Fold(self._claim.ctx, self._steps, self, setup, placed).run(units, room)
        except Interrupted:
            return
        except Outdated:
            self._overflow = None
            return
        self._folds, self._overflow = self._folds + 1, None
        await self.commit(partial(report_fold, ending=CompactionOutcome.COMPACTED, automatic=True))

    async def _give_up(self, setup: Setup) -> None:
        reason = (
            f"The input is too long for {setup.models[0]}, and summarising the conversation frees "
            f"no more room. Shorten the agent's instructions, or give it fewer tools. "
            f"{self._overflow}"
        )
        failure = Failure("CONTEXT_TOO_LONG", reason, retryable=False)
        await self._claim.commit(lambda edit: end_turn(edit, TurnOutcome.FAILED, failure))

    async def commit(self, decide: Decision) -> None:
        def once(edit: Edit) -> None:
            decide(edit)
            if edit.summaries:
                edit.change_turn().lost_attempts = 0
            if not edit.changes.events:
                edit.emit(EventType.SESSION)  # its usage, and perhaps its summary
            edit.drop_draft()

        await self._claim.commit(once)

    def limit(self) -> AbstractAsyncContextManager[object]:
        return self._claim.interruptible()

    def charge(self, edit: Edit, attempt: Attempt) -> None:
        attempt.record(edit)

    async def obstacle(self, setup: Setup, model: str) -> Failure | None:
        claim = self._claim
        if setup.config.cost_budget and (why := await missing_price(claim.ctx.catalog, [model])):
            return Failure("MODEL_PRICE_UNKNOWN", f"The agent has a `costBudget`, and {why}", False)
        return budget_reached(setup.config, (claim.state.run or claim.turn).usage)


async def _foldable(setup: Setup, resolved: Prompt, until: int) -> tuple[list[Placed], list[Unit]]:
    placed = await sized(len(setup.transcript), place, setup)
    units = await sized(len(placed), units_of, placed, resolved.entries)
    return placed, [unit for unit in units if unit.until <= until]


def _fail(failure: Failure, edit: Edit) -> None:
    report_fold(edit, failure, automatic=True)
    end_turn(edit, TurnOutcome.FAILED, failure)


class _Request:
    """A compaction that someone asked for. It runs beside any later turn."""

    def __init__(self, ctx: Context, session: Session) -> None:
        assert session.compaction is not None
        self._ctx = ctx
        self._session_id = session.id
        self._asked = session.compaction

    async def commit(self, decide: Decision) -> None:
        await commit(self._ctx, None, self._session_id, decide)

    def limit(self) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    def charge(self, edit: Edit, attempt: Attempt) -> None:
        if used := attempt.usage:
            member_id, duration = self._asked.member_id, attempt.duration_ms
            add_call(edit, call_row(edit.session, member_id, attempt.model, used, duration), used)
        edit.session_changed = True

    async def obstacle(self, setup: Setup, model: str) -> Failure | None:
        return setup.denial

    async def fold(self, setups: Setups, steps: Steps, session: Session) -> None:
        stand_in = stand_in_turn(session, self._asked.member_id)
        until = self._asked.until_position or 0
        setup = await setups.read(session, stand_in, transcript=True, until=until)
        resolved = await steps.attachments.resolve(build_prompt(setup), setup.models[0])
        placed, units = await _foldable(setup, resolved, until)
        ending: CompactionOutcome | Failure = CompactionOutcome.NOTHING_TO_FOLD
        if units:
            await self.commit(announce_fold)
            room = await _room(self._ctx, setup, resolved)
            try:
                await Fold(self._ctx, steps, self, setup, placed).run(units, room)
                ending = CompactionOutcome.COMPACTED
            except FoldFailed as failed:
                ending = failed.failure

        def report(edit: Edit) -> None:
            if edit.session.compaction == self._asked:
                report_fold(edit, ending, automatic=False)

        await self.commit(report)


async def compact(ctx: Context, setups: Setups, steps: Steps, job: Compact) -> None:
    """It goes on from the newest summary, so a repeat after a crash loses one piece at most."""
    with suppress(Refusal):  # the session has been deleted
        while True:
            session = await current_session(ctx.db, job.session_id)
            if session.compaction is None or session.compaction.until_position is None:
                return None
            with suppress(Outdated):
                return await _Request(ctx, session).fold(setups, steps, session)
