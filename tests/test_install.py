"""A first run from the built wheel, outside the checkout. Building fetches hatchling."""

import asyncio
import json
import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from infra.embedded_postgres.home import Home
from tests.support.client import Client
from tests.support.commands import ended, running

REPOSITORY = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY], check=True)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site packages")
    options = ("--no-deps", "--no-index", "--no-compile", "--target", target)
    subprocess.run([*PIP, "install", *options, wheel], check=True)
    return target


@asynccontextmanager
async def serving_from(installed, folder):
    """`-S` passes over the .pth file through which the checkout would fill any gap in the wheel."""
    env = {"PYTHONPATH": os.pathsep.join([str(installed), sysconfig.get_path("purelib")])}
    command = (sys.executable, "-S", installed / "bin/antiphon", "serve", "--port", 0)
    async with running(*command, env=env, cwd=folder) as process:
        try:
            banner = await process.stdout.readuntil(b"Or chat")
        except asyncio.IncompleteReadError:
            raise AssertionError((await ended(process)).err) from None
        yield process, banner.decode()


def test_the_wheel_adds_one_name_and_holds_migrations_and_static_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in names} == {"antiphon"}
    for pattern in ("models/migrations/versions/*.py", "server/static/**/*.*"):
        wanted = {f"antiphon/{path.relative_to(REPOSITORY)}" for path in REPOSITORY.glob(pattern)}
        assert wanted
        assert wanted <= names


async def test_a_first_run_needs_no_settings_and_survives_kill_9(installed, tmp_path, http):
    folder = tmp_path / "my folder"
    folder.mkdir()
    async with serving_from(installed, folder) as (process, banner):
        (key,) = set(re.findall(r"ant_[\w-]+", banner))
        curl = re.search(r"curl .*?\n\n", banner, re.DOTALL)[0]
        async with running("sh", "-c", curl, env={}) as shell:
            answer = json.loads((await ended(shell)).out)
        assert "offline:demo" in answer["data"]["sendMessageAndWait"]["turn"]["text"]
        process.kill()

    async with serving_from(installed, folder) as (process, banner):
        assert key not in banner
        owner = Client(http, re.search(r"(http\S+)/graphql", banner)[1], key)
        assert await owner.query("{ sessions { nodes { title } } }") == {"nodes": [{"title": "Hi"}]}
        async with http.get(owner.endpoint, headers={"accept": "text/html"}) as page:
            assert (page.status, page.content_type) == (200, "text/html")
        process.terminate()
        done = await ended(process)
    assert (done.status, done.err) == (0, "")
    assert not Home(folder / ".antiphon/postgres").pid_file.exists()
    assert (folder / ".antiphon/secret.key").stat().st_mode & 0o777 == 0o600
