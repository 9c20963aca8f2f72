"""How a run follows the turns of its session. Pure, like `advance`."""

from infra.jobs import Job
from models.jobs import StartRuns
from models.runs import RunStatus
from models.turns import TurnOutcome
from services.turns.calls import close_waits
from services.turns.edit import Edit


def end_run_if_over(edit: Edit) -> None:
    """With no open turn, the run ends as the last one did, unless it awaits someone."""
    session, run = edit.session, edit.run
    if run is None or run.status == RunStatus.QUEUED:
        return
    if session.deleted_at or session.last_outcome == TurnOutcome.CANCELLED:
        close_waits(edit, questions_too=True)
        status = RunStatus.CANCELLED
    elif edit.waits:
        return
    else:
        failed = session.last_outcome == TurnOutcome.FAILED
        status = RunStatus.FAILED if failed else RunStatus.COMPLETED
    _set_status(edit, status)
    ended = edit.change_run()
    ended.ended_at = edit.now
    if status == RunStatus.FAILED:
        ended.error = edit.changes.turns[session.last_turn_id or ""].error
    if status != RunStatus.COMPLETED:
        ended.output = None
    edit.run = session.run_id = None


def follow_turn(edit: Edit) -> None:
    if edit.run:
        _set_status(edit, RunStatus.RUNNING if edit.turn else RunStatus.WAITING)


def _set_status(edit: Edit, status: RunStatus) -> None:
    assert edit.run is not None
    if edit.run.status != status:
        if edit.run.status == RunStatus.RUNNING:
            edit.jobs.append(Job(StartRuns(edit.run.definition_id)))  # its place is free
        edit.change_run().status = status
