"""Turns a delivery's payload into an event. Pure, and any field may be missing."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from integrations.common.events import MAX_TEXT_BYTES, Event, Place, Said, Sender
from integrations.github.kinds import KINDS
from integrations.github.shapes import LOGIN, NUMBER, REPOSITORY
from services.filters import value_at

THREADS = ("issue", "pull_request", "discussion")  # which share a repository's numbers
MAX_COMMITS = 20
_VIA = "performed_via_github_app"  # it stays on a post, whoever later labels or closes that
_NEW = ("created", "opened")
_ATTACHED = re.compile(r"https?://[\w.:-]{1,200}/user-attachments/[\w./%-]{1,500}")
_BULK = re.compile(
    r"(?!html_url$).*url|_links|reactions|gravatar_id|site_admin|permissions|events"
    r"|(has|allow)_.*|(stargazers|watchers|forks|open_issues)(_count)?|signature|payload"
)


def is_bulk(key: str) -> bool:
    return _BULK.fullmatch(key) is not None


def text_at(payload: Any, path: str) -> str:
    """Empty unless it is a text or a whole number."""
    value = value_at(payload, path)
    return str(value) if type(value) in (str, int) else ""


def shaped_at(payload: Any, path: str, shape: re.Pattern[str]) -> str:
    """Empty unless it has that shape."""
    return text if shape.fullmatch(text := text_at(payload, path)) else ""


def list_at(payload: Any, path: str) -> list[Any]:
    value = value_at(payload, path)
    return value if isinstance(value, list) else []


def subject_of(kind: str, payload: Mapping[str, Any]) -> Any:
    key = KINDS[kind].subject
    return payload.get(key) if key else payload


def sender_of(user: Any) -> Sender | None:
    """An organization is the sender of some events, and is no more a human than an app is."""
    if not (user_id := shaped_at(user, "id", NUMBER)):
        return None
    login = shaped_at(user, "login", LOGIN) or None
    return Sender(user_id, login, bot=text_at(user, "type") != "User")


def place_of(repository: Any) -> Place | None:
    if not (repository_id := shaped_at(repository, "id", NUMBER)):
        return None
    name = shaped_at(repository, "full_name", REPOSITORY) or None
    return Place(repository_id, name, value_at(repository, "private") is True)


def said_in(post: Any) -> Said:
    text = _joined(text_at(post, "title"), text_at(post, "body"))
    return Said(sender_of(value_at(post, "user")), text, text_at(post, "created_at")[:40] or None)


def read_event(kind: str, payload: dict[str, Any], app: Mapping[str, Any]) -> Event:
    """`app` is the installation's `config`."""
    subject, action = subject_of(kind, payload), _action(kind, payload)
    sender, place = sender_of(payload.get("sender")), place_of(payload.get("repository"))
    names = [kind, KINDS[kind].family, f"{kind}.{action}"]
    if kind == "pull_request" and action == "closed" and value_at(subject, "merged") is True:
        names.append("pull_request.merged")
    number, text = _number(subject, payload), _text(kind, action, subject, payload)
    through_us = action in _NEW and text_at(subject, f"{_VIA}.id") == str(app["appId"])
    url = text_at(subject, "html_url") or text_at(payload, "compare")
    attached = dict.fromkeys(_ATTACHED.findall(text[:MAX_TEXT_BYTES]))
    return Event(
        # The signature does not cover the delivery's id, so that cannot tell a repeat.
        key=hashlib.sha256(msgspec.json.encode([kind, payload], order="sorted")).hexdigest(),
        names=names,
        action=action or None,
        text=text,
        sender=sender,
        place=place,
        thread=f"{place.id}#{number}" if place and number else None,
        url=(url or text_at(payload, "repository.html_url"))[:2000] or None,
        files=[{"name": each.rpartition("/")[2], "html_url": each} for each in attached],
        payload=payload,
        own=through_us or (sender is not None and sender.name == f"{app['slug']}[bot]"),
    )


def is_by_hand(event: Event) -> bool:
    """False proves nothing: GitHub says so only of issues and their comments."""
    subject = subject_of(event.names[0], event.payload)
    return event.action in _NEW and isinstance(subject, dict) and subject.get(_VIA, "") is None


def shows_collaborator(event: Event) -> bool:
    """False proves nothing: GitHub's word for an author can be NONE for a private member."""
    payload, kind = event.payload, event.names[0]
    sender_id, subject = event.sender and event.sender.id, subject_of(kind, event.payload)
    if kind in ("push", "create", "delete") or text_at(payload, "repository.owner.id") == sender_id:
        return True
    standing = text_at(subject, "author_association")
    return text_at(subject, "user.id") == sender_id and standing in ("OWNER", "COLLABORATOR")


def _action(kind: str, payload: dict[str, Any]) -> str:
    if kind == "push":
        return "tag" if text_at(payload, "ref").startswith("refs/tags/") else "branch"
    return text_at(payload, "ref_type" if kind in ("create", "delete") else "action")[:64]


def _number(subject: Any, payload: dict[str, Any]) -> str:
    """A check belongs to a pull request's conversation if it is of just one."""
    checked = list_at(subject, "pull_requests")
    about = [*(payload.get(key) for key in THREADS), *(checked if len(checked) == 1 else ())]
    return next(filter(None, (shaped_at(each, "number", NUMBER) for each in about)), "")


def _text(kind: str, action: str, subject: Any, payload: dict[str, Any]) -> str:
    """What was written, or else a line on what happened."""

    def first(*paths: str) -> str:
        return next(filter(None, (text_at(subject, path) for path in paths)), "")

    ref = re.sub("^refs/(heads|tags)/", "", text_at(payload, "ref"))
    if kind == "delete" or (kind == "push" and payload.get("deleted") is True):
        return f"Deleted {action} {ref}"
    match kind:
        case "push":
            commits = list_at(payload, "commits")[-MAX_COMMITS:] or [payload.get("head_commit")]
            return _joined(f"Pushed to {action} {ref}", *(text_at(c, "message") for c in commits))
        case "create":
            return f"Created {action} {ref}"
        case "release":
            return _joined(first("name", "tag_name"), first("body"))
        case "pull_request_review":
            return first("body") or f"Review: {first('state')}"
        case "pull_request_review_thread":
            return first("comments.0.body")
        case "gollum":
            titles = (text_at(page, "title") for page in list_at(payload, "pages"))
            return f"Changed the wiki: {', '.join(titles)}"
        case "projects_v2_item":
            return f"Project item {action}: {first('content_type')} {first('content_node_id')}"
    if KINDS[kind].family == "ci":
        name = first("context", "name", "display_title", "app.name")
        outcome = f"{name}: {first('conclusion', 'status', 'state')}"
        return _joined(outcome, first("output.title", "description"), first("output.summary"))
    if KINDS[kind].family == "conversation":
        return said_in(subject).text
    what = first("full_name", "login", "title", "name")
    return f"{kind.capitalize()} {action}".rstrip() + f": {what}"


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
