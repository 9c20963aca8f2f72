"""Settings, read from `ANTIPHON_*` variables. docs/configuration.md describes each."""

from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from infra.errors import StartupError


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ANTIPHON_", env_ignore_empty=True)

    database_url: SecretStr | None = None
    database_pool_size: int = Field(20, ge=2)
    redis_url: SecretStr | None = None
    bootstrap_key: SecretStr | None = Field(None, min_length=16)
    secret_key: SecretStr | None = Field(None, min_length=16)
    previous_secret_key: SecretStr | None = None
    public_url: str | None = None
    allowed_origins: CommaList | None = None
    rate_limit: int = Field(6000, ge=0)
    outbound_allow: CommaList = []
    max_turns: int = Field(1000, ge=0)
    event_retention_seconds: float = Field(3600, gt=0)


S = TypeVar("S", bound=BaseSettings)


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
