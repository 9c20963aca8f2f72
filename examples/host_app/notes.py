"""A host application that keeps notes for each person, and lends Antiphon two tools for them."""

import asyncio
import os
import sys
from collections import defaultdict
from pathlib import Path
from string import Template
from typing import Any

import aiohttp
import jwt
import uvicorn
from standardwebhooks import Webhook, WebhookVerificationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

Json = dict[str, Any]

ANTIPHON_URL = os.environ.get("ANTIPHON_URL", "http://127.0.0.1:8000")
PORT = int(os.environ.get("PORT", "8100"))
OWN_URL = f"http://127.0.0.1:{PORT}"  # as Antiphon reaches this application
PAGE = Path(__file__).parent / "page"
POLICY = (  # all that the chat widget needs is its script and its connections
    f"default-src 'self'; img-src data:; script-src 'self' {ANTIPHON_URL}; "
    f"connect-src 'self' {ANTIPHON_URL} {ANTIPHON_URL.replace('http', 'ws', 1)}"
)

TOOLS: dict[str, Json] = {
    "list_notes": {
        "description": "List the user's notes, with their ids.",
        "inputSchema": {"type": "object", "properties": {}, "additionalProperties": False},
        "risk": "READ",
    },
    "delete_note": {
        "description": "Delete one of the user's notes for good.",
        "inputSchema": {
            "type": "object",
            "properties": {"id": {"type": "integer", "description": "From list_notes."}},
            "required": ["id"],
            "additionalProperties": False,
        },
        "risk": "DESTRUCTIVE",
    },
}
AGENT: Json = {
    "name": "Notes",
    "instructions": "Help the user to tidy their notes. List them before you delete one.",
    "description": "I can list your notes, and delete those that you no longer need.",
    "starters": ["What is in my notes?", "Delete the note about milk"],
    "toolGroups": ["host"],
    "onlyTools": [{"group": "host", "tools": list(TOOLS)}],
}


class Notes:
    """Stands in for your database. Everyone starts with two notes."""

    def __init__(self) -> None:
        self._by_person: dict[str, dict[int, str]] = defaultdict(
            lambda: {1: "Buy oat milk", 2: "Book the rehearsal room"}
        )
        self._results: dict[str, Json] = {}

    def list_for(self, person: str) -> list[Json]:
        return [{"id": key, "text": text} for key, text in self._by_person[person].items()]

    def delete(self, person: str, note_id: int, call_id: str) -> Json:
        """In a database, store `call_id` under a unique key, in the transaction that deletes."""
        if call_id not in self._results:
            if note_id not in self._by_person[person]:
                raise HTTPException(404, f"There is no note {note_id}.")  # the model reads this
            self._results[call_id] = {"deleted": self._by_person[person].pop(note_id)}
        return self._results[call_id]


def signed_in_user(request: Request) -> Json:
    """Stands in for your own sign-in: read your cookie here, and answer 401 without one."""
    return {"id": "demo-user", "name": "Demo user"}


def build_app(key: str, registered: dict[str, Json], agent_id: str) -> Starlette:
    notes = Notes()
    public_keys = jwt.PyJWKClient(f"{ANTIPHON_URL}/.well-known/jwks.json")
    template = Template((PAGE / "index.html").read_text())
    page = template.substitute(antiphon_url=ANTIPHON_URL, agent_id=agent_id)

    async def home(request: Request) -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})

    async def verify(request: Request, name: str) -> tuple[Json, str]:
        """The arguments, which the signature covers, and the person, whom the token names."""
        tool = registered[name]
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        try:
            call = Webhook(tool["signingSecret"]).verify(await request.body(), {**request.headers})
            signer = await asyncio.to_thread(public_keys.get_signing_key_from_jwt, token)
            claims = jwt.decode(token, signer, algorithms=["ES256"], audience=tool["id"], leeway=30)
        except (WebhookVerificationError, jwt.PyJWTError):
            raise HTTPException(401, "The signature or the token is not valid.") from None
        if claims["jti"] != request.headers["webhook-id"]:
            raise HTTPException(401, "The token belongs to another call.")
        return call["arguments"], claims["sub"]

    async def list_notes(request: Request) -> JSONResponse:
        _, person = await verify(request, "list_notes")
        return JSONResponse(notes.list_for(person))

    async def delete_note(request: Request) -> JSONResponse:
        arguments, person = await verify(request, "delete_note")
        return JSONResponse(notes.delete(person, arguments["id"], request.headers["webhook-id"]))

    async def mint_token(request: Request) -> JSONResponse:
        user = signed_in_user(request)
        fields = {"externalId": user["id"], "name": user["name"], "ttlSeconds": 900}
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
            minted = await mutate(http, "createAccessToken", fields, "token")
        return JSONResponse(minted, headers={"Cache-Control": "no-store"})

    routes = [
        Route("/", home),
        Mount("/page", StaticFiles(directory=PAGE)),
        Route("/token", mint_token, methods=["POST"]),
        Route("/tools/list_notes", list_notes, methods=["POST"]),
        Route("/tools/delete_note", delete_note, methods=["POST"]),
    ]
    return Starlette(routes=routes)


async def graphql(http: aiohttp.ClientSession, query: str, **variables: Any) -> Any:
    """The value of the operation's one field."""
    body = {"query": query, "variables": variables}
    async with http.post(f"{ANTIPHON_URL}/graphql", json=body) as response:
        result = await response.json()
    if "errors" in result:
        raise RuntimeError(result["errors"][0]["message"])
    return result["data"].popitem()[1]


async def mutate(http: aiohttp.ClientSession, name: str, fields: Json, selection: str) -> Any:
    kind = f"{name[0].upper()}{name[1:]}Input"
    query = f"mutation($input: {kind}!) {{ {name}(input: $input) {{ {selection} }} }}"
    return await graphql(http, query, input=fields)


async def register_tools(http: aiohttp.ClientSession) -> dict[str, Json]:
    """Each tool's id and signing secret, by name. Both outlast an update."""
    ids = {tool["name"]: tool["id"] for tool in await graphql(http, "{ hostTools { id name } }")}
    registered, selection = {}, "hostTool { id signingSecret }"
    for name, declared in TOOLS.items():
        tool = declared | {"url": f"{OWN_URL}/tools/{name}"}
        if name in ids:
            saved = await mutate(
                http, "updateHostTool", tool | {"hostToolId": ids[name]}, selection
            )
        else:
            saved = await mutate(http, "createHostTool", tool | {"name": name}, selection)
        registered[name] = saved["hostTool"]
    return registered


async def register_agent(http: aiohttp.ClientSession) -> str:
    query = """query($after: String) { agents(first: 100, after: $after) {
      nodes { id name } pageInfo { hasNextPage endCursor } } }"""
    page = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        listed = await graphql(http, query, after=page["endCursor"])
        for agent in listed["nodes"]:
            if agent["name"] == AGENT["name"]:
                await mutate(http, "updateAgent", AGENT | {"agentId": agent["id"]}, "agent { id }")
                return str(agent["id"])
        page = listed["pageInfo"]
    created = await mutate(http, "createAgent", AGENT, "agent { id }")
    return str(created["agent"]["id"])


async def register(key: str) -> tuple[dict[str, Json], str]:
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
        return await register_tools(http), await register_agent(http)


if __name__ == "__main__":
    key = os.environ.get("ANTIPHON_KEY") or sys.exit("Set ANTIPHON_KEY.")
    try:
        tools, agent_id = asyncio.run(register(key))
    except (aiohttp.ClientError, RuntimeError) as error:
        sys.exit(f"Could not register with {ANTIPHON_URL}: {error}")
    uvicorn.run(build_app(key, tools, agent_id), port=PORT)
