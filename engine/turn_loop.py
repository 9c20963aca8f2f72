"""Runs one attempt of a turn to its end."""

from contextlib import suppress

import structlog

from engine.claim import Claim, Fenced, patiently
from engine.history import build_prompt
from engine.steps import Steps
from models.turns import Failure, TurnOutcome
from services.turns.advance import end_turn
from services.turns.edit import Edit
from services.turns.setup import Setup, Setups

log = structlog.get_logger()


class TurnLoop:
    def __init__(self, setups: Setups, steps: Steps) -> None:
        self._setups = setups
        self._steps = steps

    async def run(self, claim: Claim) -> None:
        with suppress(Fenced):
            try:
                await self._answer(claim)
            except Fenced:
                raise
            except Exception:
                log.exception("a turn failed unexpectedly", turn_id=claim.turn.id)
                reason = f"Something went wrong. The server's log has it under {claim.turn.id}."
                await _fail(claim, Failure("INTERNAL", reason, retryable=True))

    async def _answer(self, claim: Claim) -> None:
        session = claim.state.session
        setup = await patiently(lambda: self._setups.read(session, claim.turn))
        if setup.denial:
            await _fail(claim, setup.denial)
            return
        attempt = await self._steps.run(
            claim, _models(claim, setup), build_prompt(session.id, setup)
        )

        def finish(edit: Edit) -> None:
            attempt.store(edit)
            if error := attempt.error:
                failure = Failure(error.code, error.message, error.retryable)
                end_turn(edit, TurnOutcome.FAILED, failure)
            else:
                end_turn(edit, TurnOutcome.COMPLETED)

        await claim.commit(finish)


async def _fail(claim: Claim, failure: Failure) -> None:
    await claim.commit(lambda edit: end_turn(edit, TurnOutcome.FAILED, failure))


def _models(claim: Claim, setup: Setup) -> list[str]:
    """The chosen model, then its fallbacks. A preference that is no longer usable reads as Auto."""
    catalog, preferred = claim.ctx.catalog, setup.preferred_model
    if preferred and catalog.problem(catalog.current(preferred)):
        preferred = None
    chosen = claim.turn.model or setup.config.model or preferred or catalog.default
    return list(dict.fromkeys(map(catalog.current, [chosen, *setup.config.fallback_models])))
