"""What a payload does not say: who collaborates, what was said before, which repositories."""

import time
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from integrations.common.events import MAX_HISTORY, Event, Place
from integrations.common.installations import MAX_PLACES
from integrations.github.api import PAGE_SIZE, Api
from integrations.github.reading import (
    THREADS,
    list_at,
    place_of,
    said_in,
    shaped_at,
    shows_collaborator,
    subject_of,
    text_at,
)
from integrations.github.shapes import ORGANIZATION
from models.integrations import Installation

TRUST_SECONDS = 60
MAX_ACCOUNTS = 20


class Lookups:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._trusted: dict[tuple[str, str, str], float] = {}  # until when

    async def is_collaborator(self, installation: Installation, event: Event) -> bool:
        """A project item has no repository, so its sender must be of the organization."""
        if shows_collaborator(event):
            return True
        if event.sender is None or not event.sender.name or not (among := _trusted_in(event)):
            return False
        key, now = (installation.id, among, event.sender.id), time.monotonic()
        if self._trusted.get(key, now) > now:
            return True
        path = f"{among}/{quote(event.sender.name, '')}"
        if (await self._api.get(installation, _account(event), path)).status != 204:
            return False
        self._trusted = {each: until for each, until in self._trusted.items() if until > now}
        self._trusted[key] = now + TRUST_SECONDS
        return True

    async def with_history(self, installation: Installation, event: Event) -> Event:
        """The opening post, then the newest comments that came before the event's own."""
        if event.thread is None or not _repository(event):
            return event
        kind, payload, number = event.names[0], event.payload, event.thread.partition("#")[2]
        subject = subject_of(kind, payload)
        opening = [payload[key] for key in THREADS if payload.get(key) not in (None, subject)][:1]
        comments: list[Any] | None = []
        if kind == "pull_request_review_comment":
            if root := text_at(subject, "in_reply_to_id"):
                found = await self._newest(installation, event, f"/pulls/{number}/comments")
                comments = found and [
                    c for c in found if root in (text_at(c, "id"), text_at(c, "in_reply_to_id"))
                ]
        elif "discussion" not in payload and event.action != "opened":  # REST has no discussions
            comments = await self._newest(installation, event, f"/issues/{number}/comments")
        if comments is None:
            return event
        ids, own = [text_at(each, "id") for each in comments], text_at(payload, "comment.id")
        earlier = comments[: ids.index(own)] if own in ids else comments
        return replace(event, history=[*map(said_in, opening + earlier[1 - MAX_HISTORY :])])

    async def repositories(self, installation: Installation) -> list[Place]:
        path = f"/app/installations?per_page={MAX_ACCOUNTS}"
        accounts, found = (await self._api.as_app(installation, "GET", path)).json, list[Place]()
        for account in accounts[:MAX_ACCOUNTS] if isinstance(accounts, list) else ():
            for page in range(1, MAX_PLACES // PAGE_SIZE + 1):
                if len(found) >= MAX_PLACES:
                    break
                path = f"/installation/repositories?per_page={PAGE_SIZE}&page={page}"
                answer = await self._api.get(installation, text_at(account, "id"), path)
                found += filter(None, map(place_of, list_at(answer.json, "repositories")))
                if answer.last_page is None:
                    break
        return sorted(found, key=lambda place: (place.name or "").lower())

    async def _newest(
        self, installation: Installation, event: Event, path: str
    ) -> list[Any] | None:
        """The last two pages, since the last may hold a single comment."""
        base = f"{_repository(event)}{path}?per_page={PAGE_SIZE}&page="
        first = await self._api.get(installation, _account(event), f"{base}1")
        last, comments = first.last_page or 1, []
        for page in range(max(1, last - 1), last + 1):
            answer = first
            if page > 1:
                answer = await self._api.get(installation, _account(event), f"{base}{page}")
            if not isinstance(answer.json, list):
                return None
            comments += answer.json
        return comments


def _account(event: Event) -> str:
    return text_at(event.payload, "installation.id")


def _repository(event: Event) -> str:
    return f"/repos/{event.place.name}" if event.place and event.place.name else ""


def _trusted_in(event: Event) -> str:
    """The path of those who are trusted. Empty if the event does not name their place properly."""
    if event.payload.get("repository") is not None:
        return (repository := _repository(event)) and f"{repository}/collaborators"
    organization = shaped_at(event.payload, "organization.login", ORGANIZATION)
    return organization and f"/orgs/{organization}/members"
