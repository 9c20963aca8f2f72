"""A stand-in authorization server, in front of a test's MCP server. It consents at once."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode

from starlette.responses import JSONResponse, RedirectResponse, Response


class Authority:
    def __init__(self, mcp):
        self._mcp, mcp.front = mcp, self._answer
        self.issuer = self.says_it_is = mcp.origin
        self.metadata = {
            "issuer": self.issuer,
            **{f"{name}_endpoint": f"{self.issuer}/{name}" for name in self._ENDPOINTS},
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": True,
        }
        self.access_tokens, self.refresh_tokens = set(), set()
        self.token_requests, self.revoked = [], []
        self._codes = {}

    _ENDPOINTS = ("authorization", "token", "registration", "revocation")

    async def _answer(self, request):
        path = request.url.path
        if path == "/mcp":
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            challenge = f'Bearer resource_metadata="{self.issuer}/resource"'
            refusal = Response("", 401, {"www-authenticate": challenge})
            return None if token in self.access_tokens else refusal
        if path == "/resource":
            return JSONResponse({"resource": self._mcp.url, "authorization_servers": [self.issuer]})
        if path == "/.well-known/oauth-authorization-server":
            return JSONResponse(self.metadata)
        if path == "/registration":
            return JSONResponse(await request.json() | {"client_id": "registered"}, 201)
        if path == "/authorization":
            asked, code = request.query_params, secrets.token_hex()
            self._codes[code] = dict(asked)
            query = urlencode({"code": code, "state": asked["state"], "iss": self.says_it_is})
            return RedirectResponse(f"{asked['redirect_uri']}?{query}", 303)
        form = dict(parse_qsl((await request.body()).decode()))
        if path == "/revocation":
            self.revoked.append(form["token"])
            return Response()
        return self._tokens(form) if path == "/token" else Response("", 404)

    def _tokens(self, form):
        self.token_requests.append(form)
        if form.get("resource") != self._mcp.url or not self._takes(form):
            return JSONResponse({"error": "invalid_grant"}, 400)
        access, refresh = f"access-{secrets.token_hex()}", f"refresh-{secrets.token_hex()}"
        self.access_tokens.add(access)
        self.refresh_tokens = {refresh}  # each works once
        tokens = {"access_token": access, "refresh_token": refresh}
        return JSONResponse(tokens | {"token_type": "Bearer", "expires_in": 3600})

    def _takes(self, form):
        if form["grant_type"] == "refresh_token":
            return form["refresh_token"] in self.refresh_tokens
        asked = self._codes.pop(form["code"], {})
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return (asked.get("code_challenge"), asked.get("resource")) == (proof, self._mcp.url)
