"""What a step needs to know: the rights that hold now, the agent's version and the transcript."""

from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Integer, bindparam, select

from infra.database import Queries, Statement, as_record
from models.agents import AgentStatus, Config, definitions, versions
from models.base import ID
from models.messages import MessageRole, Situation, messages
from models.parts import Part
from models.people import members
from models.sessions import Session
from models.turns import Failure, Turn
from services.access import ONE_ID, ROLES, Permission

GENERAL_CHAT = Config(name="General chat")
MAX_CACHED_VERSIONS = 500

_member = members.c.id == bindparam("member", type_=ID)
_agent = definitions.c.id == bindparam("agent", type_=ID)
# The rights ride along with the transcript, which is never empty, to save a round trip.
_SETUP = Statement(
    select(
        *messages.c["role", "parts", "model", "situation"],
        select(members.c.role).where(_member).scalar_subquery().label("member_role"),
        select(members.c.chat_model).where(_member).scalar_subquery().label("chat_model"),
        select(definitions.c.status).where(_agent).scalar_subquery().label("agent_status"),
    )
    .where(
        messages.c.session_id == ONE_ID,
        messages.c.position.is_not(None),
        messages.c.removed_at.is_(None),
    )
    .order_by(messages.c.position),
    as_record,
)
_VERSION = Statement(
    select(versions.c.config).where(
        versions.c.definition_id == ONE_ID, versions.c.number == bindparam("number", type_=Integer)
    ),
    lambda record: Config.model_validate(record["config"]),
)


@dataclass(frozen=True, slots=True)
class Said:
    """The little of a message that a model is sent."""

    role: MessageRole
    parts: list[Part]
    model: str | None
    situation: Situation | None


_TRANSCRIPT = TypeAdapter(list[Said])


@dataclass(frozen=True, slots=True)
class Setup:
    config: Config
    transcript: list[Said]
    preferred_model: str | None
    denial: Failure | None  # why the turn may not go on


class Setups:
    def __init__(self, db: Queries) -> None:
        self._db = db
        self._versions: dict[tuple[str, int | None], Config] = {}

    async def read(self, session: Session, turn: Turn) -> Setup:
        records = await self._db.all(
            _SETUP, wanted=session.id, member=turn.acts_for_id, agent=session.definition_id
        )
        rights, denial = records[0], None
        if Permission.CHAT not in ROLES[rights["member_role"]]:
            denial = Failure("FORBIDDEN", "The sender may no longer chat.", retryable=False)
        elif rights["agent_status"] not in (None, AgentStatus.ACTIVE):
            denial = Failure("AGENT_NOT_ACTIVE", "The agent is no longer active.", retryable=False)
        transcript = _TRANSCRIPT.validate_python([dict(record) for record in records])
        preferred = None if session.definition_id else rights["chat_model"]
        return Setup(await self._config(session), transcript, preferred, denial)

    async def _config(self, session: Session) -> Config:
        if session.definition_id is None:
            return GENERAL_CHAT
        key = (session.definition_id, session.version)
        if (config := self._versions.get(key)) is None:
            (config,) = await self._db.all(_VERSION, wanted=key[0], number=key[1])
            if len(self._versions) >= MAX_CACHED_VERSIONS:
                self._versions.clear()
            self._versions[key] = config
        return config
