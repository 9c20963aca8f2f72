"""Settings, read from `ANTIPHON_*` variables. docs/configuration.md describes each."""

import os
import re
from email.utils import parseaddr
from ipaddress import ip_network
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import SplitResult, parse_qs, parse_qsl, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from infra.email import SmtpServer, is_address
from infra.errors import StartupError


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]

MIN_KEY_CHARACTERS = 16
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")


def _split_url(url: str, schemes: tuple[str, ...], example: str) -> SplitResult:
    """No message quotes the address, which may hold a password."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ValueError(f"write {example}") from None
    if not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError(f"write {example}")
    # Otherwise a piece of the password would be taken for a host, looked up, and shown in errors.
    if parts.netloc.count("@") > 1 or "@" in parts.path + parts.fragment:
        raise ValueError("in a password, write @ as %40, / as %2F, ? as %3F and # as %23")
    ports = re.findall(r":(\d+)(?:,|$)", parts.netloc.rpartition("@")[2])
    if any(int(port) > 65535 for port in ports):  # uvloop would wrap it round to another port
        raise ValueError("a port is at most 65535")
    return parts


def _check_files(url: SplitResult, *options: str) -> None:
    """The drivers would say only that some file is missing."""
    for option, path in parse_qsl(url.query):
        if option in options and not os.access(path, os.R_OK):
            raise ValueError(f"{option} must be the path of a file that this user can read")


def _database_url(secret: SecretStr) -> SecretStr:
    # SQLAlchemy's spelling adds a driver's name, which means nothing here.
    url = re.sub(r"^(postgres(?:ql)?)\+\w+:", r"\1:", secret.get_secret_value().strip())
    parts = _split_url(url, ("postgresql", "postgres"), "postgresql://user:password@host:5432/name")
    if any(mode not in _SSL_MODES for mode in parse_qs(parts.query).get("sslmode", [])):
        raise ValueError(f"write sslmode as one of {', '.join(_SSL_MODES)}")
    _check_files(parts, "sslrootcert", "sslcert", "sslkey")
    return SecretStr(url)


def _redis_url(secret: SecretStr) -> SecretStr:
    from redis.asyncio import ConnectionPool  # redis takes a while to import
    from redis.exceptions import RedisError

    url = secret.get_secret_value().strip()
    parts = _split_url(url, ("redis", "rediss", "unix"), "redis://host:6379")
    _check_files(parts, "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
    try:
        # This reads the options, and opens nothing.
        ConnectionPool.from_url(url).make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, RedisError):
        raise ValueError("write redis://host:6379, or rediss://host:6379 for TLS") from None
    return SecretStr(url)


def _smtp_url(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    SmtpServer.of(_split_url(url, ("smtp", "smtps"), "smtp://user:password@host:587"))
    return SecretStr(url)


def _sender(sender: str | None, info: ValidationInfo) -> str | None:
    if (sender or info.data.get("smtp_url")) and not is_address(parseaddr(sender or "")[1]):
        raise ValueError("email needs a sender, as in Antiphon <antiphon@example.com>")
    return sender


def _web_address(url: str) -> str:
    _split_url(url, ("http", "https"), "an address that starts with http:// or https://")
    return url.rstrip("/")


def _origins(origins: list[str] | None) -> list[str] | None:
    for origin in origins or ():
        if origin != "*" and "://" not in origin:
            raise ValueError("write each with its scheme, as in https://app.example.com")
    return origins


def _networks(entries: list[str]) -> list[str]:
    try:
        return [str(ip_network(entry, strict=False)) for entry in entries]
    except ValueError:
        raise ValueError("write IP addresses or networks, as in 127.0.0.1,10.1.0.0/16") from None


def _long_enough(key: SecretStr) -> SecretStr:
    if len(key.get_secret_value().strip()) < MIN_KEY_CHARACTERS:
        raise ValueError(
            f"use at least {MIN_KEY_CHARACTERS} characters, as from `openssl rand -hex 32`"
        )
    return key


def _fits_a_header(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[ -~]+", key.get_secret_value().strip()):
        raise ValueError("use one line of ASCII characters")
    return key


def _folder_or_bucket(place: str) -> str:
    if "://" in place and not re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", place):
        raise ValueError("write a folder's path, or s3://bucket/prefix")
    return place


_Secret = Annotated[SecretStr, AfterValidator(_long_enough)]
_ANY_CASE = BeforeValidator(str.lower)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ANTIPHON_", env_ignore_empty=True)

    database_url: Annotated[SecretStr, AfterValidator(_database_url)] | None = None
    database_pool_size: int = Field(20, ge=2)
    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    bootstrap_key: Annotated[_Secret, AfterValidator(_fits_a_header)] | None = None
    secret_key: _Secret | None = None
    previous_secret_key: SecretStr | None = None
    public_url: Annotated[str, AfterValidator(_web_address)] | None = None
    allowed_origins: Annotated[CommaList | None, NoDecode, AfterValidator(_origins)] = None
    trusted_proxies: Annotated[CommaList, AfterValidator(_networks)] = []
    web_dir: DirectoryPath | None = None
    rate_limit: int = Field(6000, ge=0)
    conversations: bool = True
    outbound_allow: CommaList = []
    max_turns: int = Field(1000, ge=0)
    event_retention_seconds: float = Field(3600, gt=0)
    file_store: Annotated[str, AfterValidator(_folder_or_bucket)] | None = None
    agents_file: FilePath | None = None
    mcp_file: FilePath | None = None
    searxng_url: Annotated[str, AfterValidator(_web_address)] | None = None
    brave_api_key: SecretStr | None = None
    brave_url: Annotated[str, AfterValidator(_web_address)] = "https://api.search.brave.com"
    sandbox: bool = True
    sandbox_network: bool = False
    sandbox_seconds: float = Field(120, gt=0, le=3600)
    sandbox_memory_mb: int = Field(512, ge=16)
    sandbox_processes: int = Field(128, ge=8)
    sandbox_disk_mb: int = Field(256, ge=1)
    sandbox_files: int = Field(20_000, ge=100)
    sandbox_output_mb: int = Field(4, ge=1, le=64)
    sandbox_commands: int = Field(4, ge=1)
    sandbox_storage_mb: int = Field(10_240, ge=1)
    sandbox_idle_days: float = Field(7, gt=0)
    smtp_url: Annotated[SecretStr, AfterValidator(_smtp_url)] | None = None
    smtp_from: Annotated[str | None, AfterValidator(_sender)] = None
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    log_format: Annotated[Literal["json", "text"], _ANY_CASE] | None = None
    metrics_key: Annotated[_Secret, AfterValidator(_fits_a_header)] | None = None


S = TypeVar("S", bound=BaseSettings)


def variables(kind: type[BaseSettings]) -> list[str]:
    """The names of the variables that a class of settings reads."""
    prefix = kind.model_config.get("env_prefix", "")
    return [
        str(field.validation_alias or prefix + name.upper())
        for name, field in kind.model_fields.items()
    ]


def load(kind: type[S]) -> S:
    """Read one class of settings from the environment, naming the first variable that is wrong."""
    try:
        return kind()
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        prefix = kind.model_config.get("env_prefix", "") if name in kind.model_fields else ""
        message = problem["msg"].removeprefix("Value error, ")
        raise StartupError(f"{prefix}{name.upper()} is not valid: {message}.") from None
