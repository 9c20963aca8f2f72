"""The installation's own keys, kept in Postgres and wrapped with the secret key."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import InvalidToken, MultiFernet
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from infra.database import Database, Queries
from infra.errors import StartupError
from models.people import keyring

ADVICE = (
    "Set ANTIPHON_SECRET_KEY to the one it was set up with (if that was unset: the text of "
    "secret.key in its data folder), or give that as ANTIPHON_PREVIOUS_SECRET_KEY to change it."
)


@dataclass(frozen=True)
class Keyring:
    access_tokens: bytes = field(repr=False)
    webhooks: bytes = field(repr=False)
    signing: ec.EllipticCurvePrivateKey  # for the tokens that tools are sent

    @property
    def installation_id(self) -> str:
        """The same on every server of one database, and on no other."""
        return hashlib.sha256(b"installation" + self.access_tokens).hexdigest()[:12]

    @property
    def file_urls(self) -> bytes:
        return hmac.digest(self.access_tokens, b"file urls", "sha256")

    def public_keys(self) -> dict[str, Any]:
        """As a JSON Web Key Set."""
        from jwt.algorithms import ECAlgorithm

        key = ECAlgorithm.to_jwk(self.signing.public_key(), as_dict=True)
        return {"keys": [key | {"kid": self.installation_id, "use": "sig", "alg": "ES256"}]}


async def open_keyring(db: Database, wrapper: MultiFernet) -> Keyring:
    access_tokens, webhooks, seed = [
        await stored_key(db, wrapper, purpose)
        for purpose in ("access_tokens", "webhooks", "signing")
    ]
    curve = ec.SECP256R1()
    signing = ec.derive_private_key(int.from_bytes(seed) % (curve.group_order - 1) + 1, curve)
    return Keyring(access_tokens, webhooks, signing)


async def stored_key(db: Database, wrapper: MultiFernet, purpose: str) -> bytes:
    """Make the key if it is new, and wrap it again with the current secret."""
    fresh = wrapper.encrypt(secrets.token_bytes(32))
    await db.run(
        insert(keyring).values(purpose=purpose, wrapped_key=fresh).on_conflict_do_nothing()
    )
    this = keyring.c.purpose == purpose
    (row,) = await db.run(select(keyring.c.wrapped_key).where(this))
    key = unwrap(wrapper, row["wrapped_key"])
    await db.run(update(keyring).where(this).values(wrapped_key=wrapper.encrypt(key)))
    return key


async def wrapped_keys(db: Queries) -> list[bytes]:
    return [row["wrapped_key"] for row in await db.run(select(keyring.c.wrapped_key))]


def unwrap(wrapper: MultiFernet, wrapped_key: bytes) -> bytes:
    try:
        return wrapper.decrypt(wrapped_key)
    except InvalidToken:
        raise StartupError(f"The secret key does not match this database's. {ADVICE}") from None
