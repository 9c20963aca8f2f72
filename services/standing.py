"""Whether those who hold open streams still have the rights that they began with."""

from collections.abc import Iterable

from sqlalchemy import ARRAY, Integer, bindparam, func, select

from infra.database import Queries, Statement
from models.issuers import issuers
from models.people import MemberStatus, credentials, members
from services.access import ANY_ID, IDS, Caller
from services.errors import Code, Refusal
from services.issuers import live_issuers

_LIVE_CREDENTIALS = Statement(
    select(credentials.c.id)
    .where(credentials.c.id == ANY_ID, credentials.c.revoked_at.is_(None))
    .union_all(live_issuers().with_only_columns(issuers.c.id).where(issuers.c.id == ANY_ID)),
    lambda record: str(record["id"]),
)
_known = (
    func.unnest(IDS, bindparam("versions", type_=ARRAY(Integer)))
    .table_valued("id", "version")
    .render_derived()
)
_CHANGED = Statement(
    select(_known, members.c.status).where(
        members.c.id == _known.c.id, members.c.rights_version > _known.c.version
    ),
    lambda record: ((record["id"], record["version"]), record["status"]),
)


class Standing:
    """Read from Postgres, so that it holds with the bus down."""

    def __init__(self, revoked: set[str], changed: dict[tuple[str, int], str]) -> None:
        self.is_unchanged = not (revoked or changed)
        self._revoked = revoked
        self._changed = changed

    @staticmethod
    async def of(db: Queries, callers: Iterable[Caller]) -> "Standing":
        credential_ids, people = set[str](), set[tuple[str, int]]()
        for caller in callers:
            credential_ids.add(caller.credential_id)
            if caller.member:
                people.add((caller.member.id, caller.member.rights_version))
        revoked = credential_ids - set(await db.all(_LIVE_CREDENTIALS, ids=list(credential_ids)))
        ids, versions = zip(*people, strict=True) if people else ((), ())
        return Standing(revoked, dict(await db.all(_CHANGED, ids=ids, versions=versions)))

    def ending(self, caller: Caller) -> Refusal | None:
        """Why the streams of one of those callers must end, if they must."""
        member = caller.member
        status = self._changed.get((member.id, member.rights_version)) if member else None
        if caller.credential_id in self._revoked or status not in (None, MemberStatus.ACTIVE):
            return Refusal(Code.UNAUTHENTICATED, "The credential is no longer valid.")
        if status:
            return Refusal(Code.RIGHTS_CHANGED, "Your role has changed. Subscribe again.")
        return None
