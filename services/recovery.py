"""Gives an owner to a turn that has none: its own is gone, or it has waited in the queue."""

from contextlib import suppress

from infra.jobs import NotNow
from infra.tags import tags
from models.jobs import RunTurn
from services.context import Context
from services.errors import Refusal
from services.lease import OpenTurn
from services.stopping import end_without_owner
from services.turns.advance import claim, take_over
from services.turns.commit import commit
from services.turns.edit import Edit


async def recover(ctx: Context, lost: OpenTurn) -> None:
    """Several processes may try at once. The attempt number lets only the first one through."""

    def resume(edit: Edit) -> None:
        turn = edit.turn
        if turn and (turn.id, turn.attempt, turn.stop_requested_at) == (
            lost.id,
            lost.attempt,
            None,
        ):
            take_over(edit)

    with suppress(Refusal):  # the session has been purged since
        edit = await commit(ctx, None, lost.session_id, resume)
        if edit.turn and edit.turn.id == lost.id and edit.turn.stop_requested_at:
            await end_without_owner(ctx, edit.session)


async def take_from_queue(ctx: Context, job: RunTurn) -> None:
    def take(edit: Edit) -> None:
        if edit.turn and edit.turn.id == job.turn_id and edit.turn.worker_id is None:
            if (worker_id := edit.find_worker()) is None:
                raise NotNow
            claim(edit, worker_id)

    tags.set(dict(job.origin))
    with suppress(Refusal):
        await commit(ctx, None, job.session_id, take)
