"""What starting a run does for the thread, in another service, that waits for its answer."""

from sqlalchemy import and_, select, update

from infra.database import Queries
from infra.jobs import Job, enqueue
from models.jobs import SyncLink
from models.thread_links import thread_links

_link = thread_links.c


async def attach(tx: Queries, link_id: str, session_id: str) -> None:
    """Under the session's lock. Replies that came early then follow the run's own input."""
    await tx.run(update(thread_links).where(_link.id == link_id).values(session_id=session_id))
    await enqueue(tx, [Job(SyncLink(link_id))])


async def has_thread(tx: Queries, session_id: str, link_id: str | None) -> bool:
    """Whether the session is linked to that link's thread already."""
    if link_id is None:
        return False
    other = thread_links.alias()
    same = and_(*(other.c[name] == _link[name] for name in ("installation_id", "place", "thread")))
    both = select(_link.id).join_from(thread_links, other, same)
    return bool(await tx.run(both.where(_link.id == link_id, other.c.session_id == session_id)))
