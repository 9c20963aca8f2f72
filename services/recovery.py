"""What becomes of a turn whose owner is gone."""

from contextlib import suppress

from services.context import Context
from services.errors import Refusal
from services.lease import OpenTurn
from services.stopping import end_without_owner
from services.turns.advance import take_over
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
