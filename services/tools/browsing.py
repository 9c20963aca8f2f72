"""Tells an address that a model was given from one that a page may have had it make up."""

from operator import itemgetter

from sqlalchemy import Text, bindparam, cast, func, select, union_all

from infra.database import Queries, Statement
from models.messages import MessageRole, messages
from models.sessions import sessions
from models.tools import ToolCallState, tool_calls
from services.access import ONE_ID
from services.tools.grants import Scene
from services.tools.web import FETCH_PAGE, SEARCH_WEB

_URL = bindparam("url", type_=Text)
_family = union_all(select(ONE_ID), select(sessions.c.id).where(sessions.c.parent_id == ONE_ID))
_read = select(tool_calls.c.id).where(
    tool_calls.c.session_id.in_(_family),
    tool_calls.c.name.in_([bindparam(each.name, each.name) for each in (FETCH_PAGE, SEARCH_WEB)]),
    tool_calls.c.state == ToolCallState.SUCCEEDED,
)
_met = _read.where(
    (tool_calls.c.arguments.op("->>", return_type=Text)("url") == _URL)
    | (func.strpos(cast(tool_calls.c.result, Text), _URL) > 0)
)
_said = select(messages.c.id).where(
    messages.c.session_id == ONE_ID,
    messages.c.role == MessageRole.USER,
    func.strpos(cast(messages.c.parts, Text), _URL) > 0,
)
_IS_MADE_UP = Statement(
    select((_read.exists() & ~_met.exists() & ~_said.exists()).label("made_up")),
    itemgetter("made_up"),
)


async def may_carry_words_out(db: Queries, scene: Scene, url: str) -> bool:
    """Whether the session or a sub-agent has read the web, and nobody gave it this address."""
    if url in scene.grants.configs[0].instructions:
        return False
    root = scene.session.parent_id or scene.session.id
    return bool(await db.first(_IS_MADE_UP, wanted=root, url=url))
