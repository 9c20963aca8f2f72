"""Sends an operation, and names the outcome."""

import asyncio
import json
from dataclasses import dataclass

from tests.access.rules import EMPTY, OK
from tests.support.client import PATIENCE_SECONDS, SocketClosed

_CLOSES = {4403: "UNAUTHENTICATED"}
_WRITES_AS_IT_ENDS = "{ aside("  # its usage, so it is read to its end


@dataclass
class Answer:
    text: str  # exactly as it was sent
    result: dict

    @property
    def outcome(self):
        for error in self.result.get("errors", ()):
            if len(error.get("path") or ()) <= 1:
                return error["extensions"]["code"]
        if self.result["data"] is None:
            return OK  # a field further down was refused
        (value,) = self.result["data"].values()
        rows = value.get("nodes", value) if isinstance(value, dict) else value
        return EMPTY if rows in (None, []) else OK

    def unechoed(self, variables):
        """The text. A refusal may repeat an id that it was sent, which tells the sender nothing."""
        text = self.text
        if self.outcome not in (OK, EMPTY):
            for name, id in variables.items():
                text = text.replace(id, f"${name}")
        return text

    @property
    def nested_errors(self):
        """The code of each field that failed below the root."""
        errors = (each for each in self.result.get("errors", ()) if len(each.get("path") or ()) > 1)
        return {each["path"][-1]: each["extensions"]["code"] for each in errors}


async def ask(client, document, variables):
    """Of a subscription, the first frame."""
    body = {"query": document, "variables": variables}
    async with asyncio.timeout(PATIENCE_SECONDS):
        if not document.startswith("subscription"):
            return await _post(client, body, "application/json")
        if client.transport == "sse":
            return await _post(client, body, "text/event-stream")
        return await _over_socket(client, body)


async def _post(client, body, accept):
    headers = client.headers | {"accept": accept}
    async with client.http.post(client.endpoint, json=body, headers=headers) as response:
        if response.content_type != "text/event-stream":
            text = await response.text()
        else:
            while not (line := await response.content.readuntil()).startswith(b"data:"):
                assert line, "The stream ended without a frame."
            text = line.decode().removeprefix("data:")
            if _WRITES_AS_IT_ENDS in body["query"]:
                await response.content.read()
            response.close()
        return Answer(f"{response.status} {text}", json.loads(text))


async def _over_socket(client, body):
    try:
        async with client.socket() as socket:
            await socket.send_json({"type": "subscribe", "id": "1", "payload": body})
            text = last = await socket.receive_str()
            while _WRITES_AS_IT_ENDS in body["query"] and json.loads(last)["type"] == "next":
                last = await socket.receive_str()
    except SocketClosed as closed:
        code = _CLOSES.get(closed.code, closed.code)
        return Answer(str(closed.code), {"errors": [{"extensions": {"code": code}}]})
    frame = json.loads(text)
    return Answer(
        text, frame["payload"] if frame["type"] == "next" else {"errors": frame["payload"]}
    )
