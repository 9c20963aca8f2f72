"""Encrypts what is kept in `SEALED` columns."""

import base64

from cryptography.fernet import Fernet, MultiFernet

from infra.database import Database
from services.keyring import stored_key


class Vault:
    def __init__(self, key: bytes) -> None:
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    async def seal(self, text: str) -> bytes:
        return self._cipher.encrypt(text.encode())

    async def open(self, sealed: bytes) -> str:
        return self._cipher.decrypt(sealed).decode()


async def open_vault(db: Database, wrapper: MultiFernet) -> Vault:
    return Vault(await stored_key(db, wrapper, "vault"))
