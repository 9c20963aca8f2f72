"""The secret key, and the wrapping of other keys with it."""

import base64
import hashlib
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet

from infra.data_folder import make_data_folder
from infra.disk import lacked_room, make_room
from infra.errors import StartupError
from infra.settings import Settings


def key_wrapper(settings: Settings, data_dir: Path) -> MultiFernet:
    """Wraps with the current secret key, made if need be, and also unwraps with the previous."""
    while (current := secret_key_of(settings, data_dir)) is None:
        store_secret(data_dir, secrets.token_urlsafe(48))
    previous = settings.previous_secret_key
    return wrapper_of([current, previous.get_secret_value()] if previous else [current])


def wrapper_of(keys: Iterable[str]) -> MultiFernet:
    digests = (hashlib.sha256(key.strip().encode()).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])


def secret_file(data_dir: Path) -> Path:
    return data_dir / "secret.key"


def secret_key_of(settings: Settings, data_dir: Path) -> str | None:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    with _using(secret_file(data_dir)) as path:
        return path.read_text() if os.path.lexists(path) else None


def store_secret(data_dir: Path, key: str) -> None:
    """Unless there is one already."""
    with _using(secret_file(data_dir)) as path:
        make_data_folder(data_dir)
        # Linked into place once whole, so that a crash or a second process sees no half.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft:
            print(key.strip(), file=draft, flush=True)
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)


@contextmanager
def _using(path: Path) -> Iterator[Path]:
    try:
        yield path
    except OSError as error:
        if lacked_room(error):
            raise StartupError(make_room(path)) from None
        raise StartupError(
            f"Cannot use {path} ({error.strerror}). "
            "Choose another --data-dir, or set ANTIPHON_SECRET_KEY."
        ) from None
