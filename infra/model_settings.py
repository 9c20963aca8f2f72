"""Settings for models, and where each provider is reached. docs/models.md describes them."""

import re
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from infra.settings import CommaList

DEMO_MODEL = "offline:demo"

_MODEL = re.compile(r"([a-z-]+):([!-~]{1,200})")
_USUAL_URLS = {
    "openai": "https://api.openai.com/v1",
    "openai-responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://127.0.0.1:11434/v1",
}


def _split_pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [item.partition("=") for item in value.split(",") if item.strip()]
    if not all(name.strip() and setting.strip() for name, _, setting in pairs):
        raise ValueError("write comma-separated pairs, each as provider:name=value")
    return {name.strip(): setting.strip() for name, _, setting in pairs}


def _split_prices(value: Any) -> Any:
    prices = value.split("/") if isinstance(value, str) else value
    if not 2 <= len(prices) <= 4:
        raise ValueError("write a price as input/output or input/output/cached/cache-write")
    return prices


def _check_url(value: str) -> str:
    url = urlsplit(value.strip())
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("write an address that starts with http:// or https://")
    if "@" in url.netloc:
        raise ValueError("the address cannot hold a user name or password")
    return url._replace(path=url.path.rstrip("/")).geturl()


def _ollama_url(host: str) -> str:
    """Ollama's own variable can be a bare host, with or without a port."""
    if "://" not in host:
        host = f"http://{host}" if re.search(r":\d+(/|$)", host) else f"http://{host}:11434"
    return _check_url(host).removesuffix("/v1") + "/v1"


def _check_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not re.fullmatch("[ -~]+", text):
        raise ValueError("a key is one line of ASCII characters")
    return SecretStr(text)


_Pairs = BeforeValidator(_split_pairs)
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Prices = Annotated[tuple[_Dollars, ...], BeforeValidator(_split_prices)]
_Url = Annotated[str, AfterValidator(_check_url)]
_OllamaUrl = Annotated[str, AfterValidator(_ollama_url)]
_Key = Annotated[SecretStr, AfterValidator(_check_key)]


class UnusableModel(Exception):
    """A model's name is malformed, or its provider is not set up. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: str
    name: str  # the provider's own name for the model
    base_url: str
    key: SecretStr | None
    relocated: bool  # a setting gave the base URL


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ANTIPHON_", env_ignore_empty=True, validate_by_name=True
    )

    model: str | None = None
    models: CommaList = []
    utility_model: str | None = None
    screening: bool = True
    model_successors: Annotated[dict[str, str], NoDecode, _Pairs] = {}
    model_context_tokens: Annotated[dict[str, PositiveInt], NoDecode, _Pairs] = {}
    # Dollars a million tokens: input, output, and optionally cached input and cache writes.
    model_prices: Annotated[dict[str, _Prices], NoDecode, _Pairs] = {}
    model_idle_seconds: float = Field(120, gt=0, allow_inf_nan=False)
    model_retry_seconds: float = Field(0.5, ge=0, allow_inf_nan=False)

    transcription_model: str | None = None
    transcription_base_url: _Url | None = None
    transcription_api_key: _Key | None = None
    transcription_usd_per_minute: _Dollars | None = None
    transcription_seconds: float = Field(300, gt=0, le=3000)  # an upload has an hour in all

    image_model: str | None = None
    image_base_url: _Url | None = None
    image_api_key: _Key | None = None
    image_usd_each: _Dollars | None = None

    openai_api_key: _Key | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: _Url | None = Field(None, validation_alias="OPENAI_BASE_URL")
    anthropic_api_key: _Key | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    anthropic_base_url: _Url | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    gemini_api_key: _Key | None = Field(None, validation_alias="GEMINI_API_KEY")
    gemini_base_url: _Url | None = Field(None, validation_alias="GEMINI_BASE_URL")
    openrouter_api_key: _Key | None = Field(None, validation_alias="OPENROUTER_API_KEY")
    openrouter_base_url: _Url | None = Field(None, validation_alias="OPENROUTER_BASE_URL")
    ollama_api_key: _Key | None = Field(None, validation_alias="OLLAMA_API_KEY")
    ollama_host: _OllamaUrl | None = Field(None, validation_alias="OLLAMA_HOST")

    def endpoint(self, model: str) -> Endpoint:
        """Where a `provider:name` is served. The demo model is served nowhere."""
        match = _MODEL.fullmatch(model)
        if not match or match[1] not in _USUAL_URLS:
            raise UnusableModel(
                f"{model[:80]!r} is not a model. Write {DEMO_MODEL} or provider:name, "
                f"where the provider is one of {', '.join(_USUAL_URLS)}."
            )
        provider, name = match.groups()
        vendor = provider.removesuffix("-responses")
        key, url = {
            "openai": (self.openai_api_key, self.openai_base_url),
            "anthropic": (self.anthropic_api_key, self.anthropic_base_url),
            "gemini": (self.gemini_api_key, self.gemini_base_url),
            "openrouter": (self.openrouter_api_key, self.openrouter_base_url),
            "ollama": (self.ollama_api_key, self.ollama_host),
        }[vendor]
        if not (key or vendor == "ollama" or (vendor == "openai" and url)):
            other = ", or OPENAI_BASE_URL for a compatible server" if vendor == "openai" else ""
            raise UnusableModel(f"{model} needs a key. Set {vendor.upper()}_API_KEY{other}.")
        return Endpoint(provider, name, url or _USUAL_URLS[provider], key, url is not None)

    def transcription_endpoint(self, model: str) -> Endpoint:
        if model.startswith(("anthropic:", "offline:")):
            raise UnusableModel(f"{model[:80]} cannot transcribe. Write openai:name or local:name.")
        key, url = self.transcription_api_key, self.transcription_base_url
        return self._own_endpoint(model, key, url, "ANTIPHON_TRANSCRIPTION_BASE_URL")

    def image_endpoint(self, model: str) -> Endpoint:
        if model.startswith("anthropic:"):
            raise UnusableModel(f"{model[:80]} cannot make pictures. Write openai:name.")
        key, url = self.image_api_key, self.image_base_url
        return self._own_endpoint(model, key, url, "ANTIPHON_IMAGE_BASE_URL")

    def _own_endpoint(
        self, model: str, key: SecretStr | None, url: str | None, url_setting: str
    ) -> Endpoint:
        """A server of its own gets its own key or none, and never the key of a provider."""
        if url is None:
            if key:
                raise UnusableModel(f"Its own key needs {url_setting} too.")
            return self.endpoint(model)
        if not model.startswith("openai:"):
            raise UnusableModel(f"With {url_setting}, write openai:name.")
        return self.model_copy(update={"openai_api_key": key, "openai_base_url": url}).endpoint(
            model
        )
