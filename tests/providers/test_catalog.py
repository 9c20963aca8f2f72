"""Model settings, what is on offer, and prices."""

import subprocess
import sys
from pathlib import Path

import genai_prices
import pytest

from infra.errors import StartupError
from infra.model_settings import DEMO_MODEL, ModelSettings
from infra.settings import load
from models.tokens import Usage
from services.model_catalog import ModelCatalog, ModelInfo


@pytest.fixture
def catalog(monkeypatch):
    def catalog(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return ModelCatalog(load(ModelSettings))

    return catalog


async def test_with_no_key_the_model_is_the_free_demo(catalog):
    models = catalog()
    assert (models.default, models.offered) == (DEMO_MODEL, [DEMO_MODEL])
    assert (await models.priced(DEMO_MODEL, Usage(10, 10))).cost_usd == 0


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini", "openrouter"])
async def test_a_key_supplies_a_default_with_a_known_price(catalog, provider):
    models = catalog(**{f"{provider.upper()}_API_KEY": "k"})
    info = await models.describe(models.default)
    assert info.provider == provider
    assert info.context_tokens > 100_000
    assert info.output_usd_per_million > info.input_usd_per_million > 0


def test_retired_models_read_as_their_last_successor(catalog):
    models = catalog(
        ANTIPHON_MODEL="gemini:old",
        ANTIPHON_MODELS="ollama:other, ollama:new:8b",
        ANTIPHON_MODEL_SUCCESSORS="gemini:old=gemini:newer, gemini:newer=ollama:new:8b",
    )
    assert models.offered == ["ollama:new:8b", "ollama:other"]
    assert models.current("gemini:old") == models.default == "ollama:new:8b"
    assert models.problem("gemini:old") is models.problem(DEMO_MODEL) is None
    assert "GEMINI_API_KEY" in models.problem("gemini:other")


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("ANTIPHON_MODEL", "gpt-4o", "provider:name"),
        ("ANTIPHON_MODEL", "offline:other", DEMO_MODEL),
        ("ANTIPHON_MODEL", "ollama:two\nlines", "provider:name"),
        ("ANTIPHON_MODEL", "openai-responses:gpt-4o", "OPENAI_API_KEY, or OPENAI_BASE_URL"),
        ("ANTIPHON_MODELS", "anthropic:claude-opus-5-6", "ANTHROPIC_API_KEY"),
        ("ANTIPHON_MODEL_SUCCESSORS", "ollama:a=ollama:b,ollama:b=ollama:a", "itself"),
        ("ANTIPHON_MODEL_SUCCESSORS", "ollama:a", "pairs"),
        ("ANTIPHON_MODEL_PRICES", "ollama:a=3", "input/output"),
        ("ANTIPHON_MODEL_PRICES", "ollama:a=-1/2", "greater than or equal to 0"),
        ("ANTIPHON_MODEL_CONTEXT_TOKENS", "ollama:a=big", "integer"),
        ("OPENAI_BASE_URL", "localhost:8000", "http://"),
        ("OPENAI_BASE_URL", "https://me:hunter2@example.com", "password"),
        ("OPENAI_API_KEY", "hunter2\nmore", "one line"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line(catalog, variable, value, advice):
    with pytest.raises(StartupError) as caught:
        catalog(**{variable: value})
    message = str(caught.value)
    assert message.startswith(variable)
    assert advice in message
    assert "\n" not in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("box", "http://box:11434/v1"),
        ("box:9000", "http://box:9000/v1"),
        ("https://box/", "https://box/v1"),
        ("http://box:9000/v1/", "http://box:9000/v1"),
    ],
)
def test_ollamas_address_is_read_as_ollama_reads_it(host, url):
    assert ModelSettings(ollama_host=host).endpoint("ollama:a").base_url == url


@pytest.mark.parametrize("input_tokens", [10_000, 200_000, 200_001, 500_000])
@pytest.mark.parametrize(
    ("model", "seller"),
    [
        ("anthropic:claude-sonnet-4-5", "anthropic"),
        ("openai:gpt-6.2-sol", "openai"),
        ("openai-responses:gpt-4o", "openai"),
        ("gemini:gemini-3.1-pro-preview", "google"),
    ],
)
async def test_costs_agree_with_the_price_library(catalog, model, seller, input_tokens):
    models = catalog(ANTHROPIC_API_KEY="k", OPENAI_API_KEY="k", GEMINI_API_KEY="k")
    theirs = genai_prices.Usage(
        input_tokens=input_tokens, output_tokens=700, cache_read_tokens=5000, cache_write_tokens=900
    )
    expected = genai_prices.calc_price(theirs, model.partition(":")[2], provider_id=seller)
    usage = await models.priced(model, Usage(input_tokens, 700, 5000, 900, 300, estimated=True))
    cost = pytest.approx(float(expected.total_price))
    assert usage == Usage(input_tokens, 700, 5000, 900, 300, cost, estimated=True)


@pytest.mark.parametrize(
    ("url", "model", "known"),
    [
        ("http://127.0.0.1:8000/v1", "openai:gpt-4o", False),
        ("https://models.example.com/v1", "openai:gpt-4o", False),
        ("https://api.openai.com/v1", "openai:gpt-4o", True),
        ("https://api.openai.com/v1", "openai:unheard-of", False),
        ("https://api.deepseek.com", "openai:deepseek-chat", True),
        ("https://api.openai.com/v1", "ollama:gpt-oss:20b", False),
    ],
)
async def test_a_price_belongs_to_the_address_not_the_name(catalog, url, model, known):
    cost = (await catalog(OPENAI_BASE_URL=url).priced(model, Usage(1000, 1000))).cost_usd
    assert cost > 0 if known else cost is None


async def test_settings_override_prices_and_context_sizes(catalog):
    models = catalog(
        ANTIPHON_MODEL_PRICES="ollama:a=2/10, ollama:b=2/10/1/4",
        ANTIPHON_MODEL_CONTEXT_TOKENS="ollama:a=8192",
    )
    assert await models.describe("ollama:a") == ModelInfo("ollama:a", "ollama", 8192, 2, 10)
    usage = Usage(3_000_000, 1_000_000, 1_000_000, 1_000_000)
    assert (await models.priced("ollama:a", usage)).cost_usd == 16
    assert (await models.priced("ollama:b", usage)).cost_usd == 17


def test_heavy_libraries_stay_unloaded_for_a_self_hosted_model():
    program = """
import asyncio, sys
import engine.providers.client
from services.model_catalog import ModelCatalog, ModelSettings
asyncio.run(ModelCatalog(ModelSettings(openai_base_url="http://box/v1")).describe("openai:a"))
assert not sys.modules.keys() & {"genai_prices", "openai", "anthropic"}
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)
