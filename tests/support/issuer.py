"""A local OIDC issuer, whose keys a test rotates."""

import time

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.utils import base64url_encode

AUDIENCE = "the-product"


class LocalIssuer:
    """`answer` replaces the key set, and `discovery` fields of the discovery document."""

    def __init__(self):
        self.published, self.discovery = {}, {}
        self.answer = None
        self.fetches = 0
        self._private = {}
        self.add_key("first")

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get("/.well-known/openid-configuration", self._discover)
        app.router.add_get("/keys", self._keys)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def add_key(self, kid, key=None, algorithm="ES256"):
        key = key or ec.generate_private_key(ec.SECP256R1())
        self._private[kid] = key, algorithm
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
        self.published[kid] = public | {"kid": kid, "alg": algorithm}

    def claims(self, **changed):
        """None leaves a claim out."""
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": "user-1", "exp": time.time() + 600}
        return {name: value for name, value in (usual | changed).items() if value is not None}

    def sign(self, kid="first", header=None, **changed):
        header = {"kid": kid} if header is None else header
        return jwt.encode(self.claims(**changed), *self._private[kid], header)

    def sign_bytes(self, header, claims):
        """Whatever they hold."""
        key, algorithm = self._private["first"]
        signed = b".".join(map(base64url_encode, (header, claims)))
        signature = jwt.get_algorithm_by_name(algorithm).sign(signed, key)
        return (signed + b"." + base64url_encode(signature)).decode()

    async def trusted_by(self, client, **changed):
        fields = {"issuer": self.url, "audience": AUDIENCE} | changed
        made = await client.mutate(
            "setOidcIssuer", "SetOidcIssuerInput", "oidcIssuer { id }", **fields
        )
        return made["oidcIssuer"]["id"]

    async def _discover(self, _):
        usual = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        return web.json_response(usual | self.discovery)

    async def _keys(self, _):
        self.fetches += 1
        if self.answer:
            return web.Response(**self.answer)
        return web.json_response({"keys": list(self.published.values())})
