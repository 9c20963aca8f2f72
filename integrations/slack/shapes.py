"""What Slack's ids look like, and what is relied on in each of its answers. Pure."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

# Ids have 9 to 11 characters today, and Slack says that they may grow.
Id = Annotated[str, Meta(pattern=r"\A[A-Z][A-Z0-9]{1,31}\Z")]
Ts = Annotated[str, Meta(pattern=r"\A[0-9]{1,12}\.[0-9]{1,9}\Z")]
EventId = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9]{1,32}\Z")]
Emoji = Annotated[str, Meta(max_length=120)]  # a name of up to 100, then a skin tone
_Text = Annotated[str, Meta(max_length=500)]
_Token = Annotated[str, Meta(pattern=r"\A[!-~]{1,500}\Z")]


class _Profile(Struct):
    display_name: _Text | None = None


class _User(Struct):
    id: Id
    name: _Text | None = None
    real_name: _Text | None = None
    profile: _Profile | None = None


class _Channel(Struct):
    id: Id
    name: _Text | None = None


class _Message(Struct):
    thread_ts: Ts | None = None


class _File(Struct):
    name: str | None = None
    url_private: str | None = None
    url_private_download: str | None = None


class _Bot(Struct):
    app_id: Id


class _Paging(Struct):
    next_cursor: _Text | None = None


class _Identity(Struct):
    user_id: Id = field(name="https://slack.com/user_id")
    team_id: Id = field(name="https://slack.com/team_id")
    name: _Text | None = None


def _answer(**fields: Any) -> type[Struct]:
    paging = ("response_metadata", _Paging | None, None)
    return msgspec.defstruct("Answer", [*fields.items(), paging])


_ANSWERS = {
    "auth.test": _answer(team=_Text, url=_Text, team_id=Id, user_id=Id, bot_id=Id),
    "bots.info": _answer(bot=_Bot),
    "chat.postMessage": _answer(channel=Id, ts=Ts),
    "conversations.history": _answer(messages=list[_Message]),
    "conversations.info": _answer(channel=_Channel),
    "conversations.list": _answer(channels=list[_Channel]),
    "conversations.replies": _answer(messages=list[_Message]),
    "files.info": _answer(file=_File),
    "openid.connect.token": _answer(access_token=_Token),
    "openid.connect.userInfo": _Identity,
    "users.info": _answer(user=_User),
    "users.list": _answer(members=list[_User]),
}


def fitted(value: Any, shape: Any) -> Any:
    """None if it has another shape."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError):  # the latter for a lone surrogate
        return None


def is_proper(method: str, answer: dict[str, Any]) -> bool:
    """Nothing is read of the other methods' answers."""
    return method not in _ANSWERS or fitted(answer, _ANSWERS[method]) is not None
