"""Carries out the `antiphon` commands that a script gave, in this process."""

import os
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest

from cli import doctor
from infra import model_settings
from infra.settings import load
from tests.manual.pages import guide  # noqa: F401
from tests.manual.shell import Checkout
from tests.support.backups import antiphon
from tests.support.servers import SECRET_KEY, serving
from tests.support.web import fence


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")


@pytest.fixture
def serve(http, database_url, model, monkeypatch):
    """A server with a command's variables. Each provider's usual address is the scripted model."""
    for provider in model_settings._USUAL_URLS:
        address = model.url + "/v1" * (provider != "anthropic")
        monkeypatch.setitem(model_settings._USUAL_URLS, provider, address)

    @asynccontextmanager
    async def serve_as(command):
        assert command.words == ["antiphon", "serve"]
        with patch.dict(os.environ, command.env):
            doctor._check_variables()
            url = command.env.get("ANTIPHON_DATABASE_URL", database_url)
            allowed = command.env.get("ANTIPHON_OUTBOUND_ALLOW", [])
            models = load(model_settings.ModelSettings)
            async with serving(http, url, models, outbound_allow=allowed) as server:
                yield server

    with fence(monkeypatch):
        yield serve_as


@pytest.fixture
def carry_out(database_url, tmp_path):
    """What any other command prints, given the test's database."""

    async def run(command, *more):
        assert command.words[0] == "antiphon"
        ours = {"database_url": database_url, "secret_key": SECRET_KEY, "data_dir": tmp_path}
        with patch.dict(os.environ, command.env):
            done = await antiphon(*command.words[1:], *more, **ours)
        assert done.status == 0, done.err
        return done.out

    return run
