"""How a run follows the turns of its session. Pure, like `advance`."""

from infra.jobs import Job
from models.jobs import StartRuns
from models.runs import RunStatus
from models.turns import TurnOutcome
from models.waits import WaitKind
from services.turns.calls import close_waits
from services.turns.children import await_report
from services.turns.edit import Edit


def end_run_if_over(edit: Edit) -> None:
    """With no open turn, the run ends as the last one did, unless it awaits someone."""
    session, run = edit.session, edit.run
    if run is None or run.status == RunStatus.QUEUED:
        return
    if session.deleted_at or session.last_outcome == TurnOutcome.CANCELLED:
        close_waits(edit, questions_too=True)
        status = RunStatus.CANCELLED
    elif _still_waits(edit):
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


def _still_waits(edit: Edit) -> bool:
    """Nobody will write again to have a report read, so a run waits for all, unless it failed."""
    later = [wait for wait in edit.waits.values() if wait.kind == WaitKind.LATER_REPORT]
    if later and edit.session.last_outcome == TurnOutcome.FAILED:
        close_waits(edit, "The run failed.", questions_too=True)
    else:
        for wait in later:
            await_report(edit, wait)
    return bool(edit.waits)


def follow_turn(edit: Edit) -> None:
    if edit.run:
        _set_status(edit, RunStatus.RUNNING if edit.turn else RunStatus.WAITING)


def _set_status(edit: Edit, status: RunStatus) -> None:
    assert edit.run is not None
    if edit.run.status != status:
        if edit.run.status == RunStatus.RUNNING:
            edit.jobs.append(Job(StartRuns(edit.run.definition_id)))  # its place is free
        edit.change_run().status = status
