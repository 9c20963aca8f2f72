"""The secret key, and the wrapping of other keys with it."""

import base64
import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet

from infra.errors import StartupError
from infra.settings import Settings


def key_wrapper(settings: Settings, data_dir: Path) -> MultiFernet:
    """Wraps with the current secret key, and also unwraps with the previous one."""
    current = settings.secret_key
    keys = [current.get_secret_value() if current else _stored_secret(data_dir)]
    if previous := settings.previous_secret_key:
        keys.append(previous.get_secret_value())
    digests = (hashlib.sha256(key.strip().encode()).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def secret_file(data_dir: Path) -> Path:
    return data_dir / "secret.key"


def _stored_secret(data_dir: Path) -> str:
    path = secret_file(data_dir)
    try:
        if not path.exists():
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Linked into place once whole, so that a crash or a second process sees no half.
            with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
                print(secrets.token_urlsafe(48), file=draft, flush=True)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        return path.read_text()
    except OSError as error:
        raise StartupError(
            f"Cannot use {path} ({error.strerror}). "
            "Choose another --data-dir, or set ANTIPHON_SECRET_KEY."
        ) from None
