"""The rules for compacting a session. Pure, like `advance`."""

from dataclasses import replace

from infra.jobs import Job
from models.events import EventType
from models.jobs import Compact
from models.sessions import Compaction
from models.summaries import CompactionOutcome, Summary
from models.turns import Failure
from services.turns.edit import Edit


def ask_for_compaction(edit: Edit, member_id: str) -> None:
    """One that has been asked for already answers this request too."""
    if edit.session.compaction is None:
        edit.session.compaction = Compaction(member_id)
        edit.session_changed = True


def release_compaction(edit: Edit) -> None:
    """Between two turns. The next one need not wait, since it only adds to the transcript."""
    session = edit.session
    if session.compaction and session.compaction.until_position is None:
        session.compaction = replace(session.compaction, until_position=session.next_position)
        edit.jobs.append(Job(Compact(session.id)))


def announce_fold(edit: Edit) -> None:
    text = "Summarising the earlier conversation."
    edit.emit(EventType.NOTICE, detail={"code": "COMPACTING", "text": text})


def store_summary(edit: Edit, summary: Summary) -> None:
    edit.summaries.append(summary)
    edit.session.folded_until = summary.until_position


def report_fold(edit: Edit, ending: CompactionOutcome | Failure, *, automatic: bool) -> None:
    detail = {"automatic": str(automatic)}
    if isinstance(ending, Failure):
        detail |= {"code": ending.code, "text": ending.message, "retryable": str(ending.retryable)}
        ending = CompactionOutcome.FAILED
    edit.emit(EventType.COMPACTION, detail=detail | {"outcome": ending})
    if not automatic:
        edit.session.compaction, edit.session_changed = None, True
