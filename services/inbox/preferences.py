"""How a person wants each type of notification, and at which address."""

from dataclasses import dataclass

from sqlalchemy import case, func, literal_column, select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_record
from infra.email import is_address
from models.inbox import NotificationType, Preference, preferences
from models.people import Member, MemberStatus, Role, members
from services.access import ONE_ID, Caller
from services.context import Context
from services.errors import Code, Refusal, invalid

SENSITIVE = frozenset({NotificationType.SESSION_WAITING})  # never muted, and never mailed

_chosen = select(func.json_agg(preferences.table_valued())).where(preferences.c.member_id == ONE_ID)
_gets_mail = (members.c.role != Role.GUEST) & (members.c.status == MemberStatus.ACTIVE)
_CHOICES = Statement(
    select(
        case((_gets_mail, members.c.email)).label("email"),
        func.coalesce(_chosen.scalar_subquery(), literal_column("'[]'")).label("chosen"),
    ).where(members.c.id == ONE_ID),
    as_record,
)


@dataclass(frozen=True, slots=True)
class Choices:
    address: str | None
    by_type: dict[NotificationType, Preference]

    def address_for(self, kind: NotificationType) -> str | None:
        return self.address if self.by_type[kind].email else None


async def choices_of(db: Queries, member_id: str) -> Choices:
    (record,) = await db.all(_CHOICES, wanted=member_id)
    usual = [Preference(member_id=member_id, type=kind) for kind in NotificationType]
    chosen = [Preference(**row) for row in record["chosen"]]
    return Choices(record["email"], {each.type: each for each in usual + chosen})


def can_be_mailed(ctx: Context, member: Member) -> bool:
    """Addresses are not verified, and anyone may be a host's guest."""
    return ctx.settings.smtp_url is not None and member.role != Role.GUEST


async def set_preference(
    ctx: Context, caller: Caller, kind: NotificationType, in_app: bool | None, email: bool | None
) -> None:
    """None leaves a choice as it is."""
    member = caller.person()
    if kind in SENSITIVE and in_app is False:
        raise invalid("inApp", f"must stay on: {kind} cannot be muted")
    if kind in SENSITIVE and email:
        raise invalid("email", f"must stay off: {kind} is never mailed")
    if email:
        _require_mail(ctx, member)
    given = {"in_app": in_app, "email": email}
    if changes := {name: value for name, value in given.items() if value is not None}:
        row = Preference(member_id=member.id, type=kind).model_dump() | changes
        upsert = insert(preferences).values(row)
        await ctx.db.run(upsert.on_conflict_do_update(preferences.primary_key, set_=changes))


async def set_address(ctx: Context, caller: Caller, address: str | None) -> None:
    member = caller.person()
    if address := (address or "").strip() or None:
        _require_mail(ctx, member)
        if not is_address(address):
            raise invalid("address", "must be one plain address in ASCII, as in ada@example.com")
    present = (members.c.id == member.id) & (members.c.status != MemberStatus.REMOVED)
    await ctx.db.run(update(members).where(present).values(email=address))


def _require_mail(ctx: Context, member: Member) -> None:
    if member.role == Role.GUEST:
        raise Refusal(Code.FORBIDDEN, "Guests get no email.")
    if not can_be_mailed(ctx, member):
        raise Refusal(Code.INVALID_STATE, "This server sends no email. Set ANTIPHON_SMTP_URL.")
