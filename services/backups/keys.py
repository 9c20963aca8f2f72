"""A backup cannot be restored without the secret key, and with it gives away every secret."""

from collections.abc import Sequence
from pathlib import Path

from cryptography.fernet import InvalidToken

from infra.archive import Archive
from infra.encryption import secret_file, secret_key_of, wrapper_of
from infra.errors import StartupError
from infra.settings import Settings


def key_to_include(
    settings: Settings, data_dir: Path, with_key: bool | None, wrapped: Sequence[bytes]
) -> str | None:
    """Left out unless asked for. But nobody gets a backup that is lost with the data folder."""
    key = secret_key_of(settings, data_dir)
    if not wrapped or (key is None and with_key is False):
        return None
    if key is None or not _opens([key], wrapped):
        raise StartupError(
            "This command lacks the database's secret key, so a restore might too. Give it the "
            "server's ANTIPHON_SECRET_KEY or --data-dir."
        )
    if with_key is None and not settings.secret_key:
        raise StartupError(
            f"A backup cannot be restored without the secret key in {secret_file(data_dir)}. Copy "
            "that somewhere safe and add --without-key. Or add --with-key to put it in the backup, "
            "whose readers can then read every stored secret."
        )
    return key if with_key else None


def key_to_install(settings: Settings, data_dir: Path, archive: Archive) -> str | None:
    """The backup's own, if the server would otherwise have none."""
    wrapped, key = archive.manifest.wrapped_keys, secret_key_of(settings, data_dir)
    previous = settings.previous_secret_key
    if key is None and archive.secret_key:
        return archive.secret_key
    if key is None and wrapped:
        raise StartupError(
            "The backup does not hold its secret key. Set ANTIPHON_SECRET_KEY, or put your copy "
            f"of secret.key in {data_dir}."
        )
    if key and not _opens([key, previous.get_secret_value()] if previous else [key], wrapped):
        source = "ANTIPHON_SECRET_KEY" if settings.secret_key else secret_file(data_dir)
        remedy = "Give the key that was in use then, here or as ANTIPHON_PREVIOUS_SECRET_KEY."
        if archive.secret_key:
            remedy = "The backup holds its own, which is used if you give none."
        raise StartupError(f"The secret key in {source} does not match the backup's. {remedy}")
    return None


def _opens(keys: Sequence[str], wrapped: Sequence[bytes]) -> bool:
    try:
        return all(wrapper_of(keys).decrypt(each) for each in wrapped)
    except InvalidToken:
        return False
