"""Runs against /agui, with every event held to the protocol's own models."""

import json
from contextlib import asynccontextmanager

from ag_ui.core import Event
from pydantic import TypeAdapter

_EVENT = TypeAdapter(Event)


def checked(event):
    parsed = _EVENT.validate_python(event)
    assert parsed.model_extra in (None, {})
    assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True) == event
    return event


def user(text, id="u1"):
    return {"id": id, "role": "user", "content": text}


def post(client, *messages, params=None, **fields):
    body = {"threadId": "thread", "runId": "run", "messages": messages} | fields
    headers = {"authorization": f"Bearer {client.key}"}
    return client.http.post(f"{client.url}/agui", json=body, params=params, headers=headers)


@asynccontextmanager
async def running(client, *messages, **fields):
    async with post(client, *messages, **fields) as response:
        assert response.status == 200, await response.text()
        yield _Events(response.content)


class _Events:
    def __init__(self, lines):
        self._lines = lines
        self.seen = []

    async def until(self, kind):
        async for line in self._lines:
            if line.startswith(b"data: "):
                self.seen.append(checked(json.loads(line[6:])))
                if self.seen[-1]["type"] == kind:
                    break
        return self.seen


async def run(client, *messages, **fields):
    async with running(client, *messages, **fields) as events:
        return await events.until(None)


async def refusal(client, *messages, **fields):
    async with post(client, *messages, **fields) as response:
        return response.status, (await response.json())["errors"][0]["extensions"]["code"]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def session_of(events):
    return events[0]["metadata"]["sessionId"]
