"""When the utility model is asked for a session's subject. Pure, like `advance`."""

from infra.jobs import Job
from models.subjects import JudgeSubject
from services.turns.edit import Edit

_EARLY_TURNS = (1, 2, 4)
_THEN_EVERY = 8


def consider_subject(edit: Edit, member_id: str | None) -> None:
    """After a turn that completed with a record open, and pinned nothing."""
    session = edit.session
    if session.open_record_id and member_id and session.subject_id is None:
        count = session.unpinned_turns = session.unpinned_turns + 1
        if count in _EARLY_TURNS or count % _THEN_EVERY == 0:
            job = JudgeSubject(session.id, session.open_record_id, member_id, count)
            edit.jobs.append(Job(job))
