"""Examples that the suite cannot run, checked as far as they can be. CONTRIBUTING.md lists them."""

import importlib
import json
import os
import re
import sys
from unittest.mock import Mock, patch

import yaml
from graphql import GraphQLScalarType, specified_scalar_types
from typer.main import get_command

from cli import doctor
from cli.main import commands
from engine.transcription.local import _MODEL_FILES
from infra.settings import Settings, load
from tests.manual.pages import claims
from tests.manual.shell import run_script
from tests.test_docs import ROOT, schema  # noqa: F401


@claims("deployment:docker")
async def test_dockers_commands_fit_the_dockerfile_and_the_compose_file(guide, checkout):
    page, dockerfile = guide("deployment"), (ROOT / "Dockerfile").read_text()
    checkout.stand_in_for("docker")
    build, run = await checkout.commands_of(page.take("docker build", language="sh"))
    *_, tag, context = build.words
    _, _, _, ports, _, volume, image = run.words
    assert (image, context) == (tag, ".")
    said = dict(re.findall(r"^(EXPOSE|VOLUME|CMD) (.*)", dockerfile, re.MULTILINE))
    name, *options = json.loads(said["CMD"])
    port = get_command(commands).commands[name].make_context(name, options).params["port"]
    assert ports.endswith(f":{port}") and said["EXPOSE"] == str(port)
    assert volume.endswith(f":{said['VOLUME']}")

    (up,) = await checkout.commands_of(page.take("docker compose", language="sh"))
    assert up.words[:3] == ["docker", "compose", "up"]
    written = dict(line.split("=") for line in (checkout.folder / ".env").read_text().split())
    given = yaml.safe_load((ROOT / "compose.yaml").read_text())["x-server"]["environment"]
    env = {
        name: re.sub(r"\$\{(\w+):\?.*\}", lambda required: written[required[1]], value or "")
        for name, value in given.items()
    }
    with patch.dict(os.environ, env):
        doctor._check_variables()
        assert load(Settings).secret_key.get_secret_value() == written["ANTIPHON_SECRET_KEY"]


@claims("voice:ct2")
async def test_the_converter_is_asked_for_the_files_that_a_local_model_needs(guide, checkout):
    checkout.stand_in_for("ct2-transformers-converter")
    install, convert = await checkout.commands_of(guide("voice").take("ct2", language="sh"))
    assert install.words[:2] == ["pip", "install"] and "ctranslate2" in install.words
    copied = convert.words[convert.words.index("--copy_files") + 1 :]
    assert set(_MODEL_FILES) <= {"model.bin", *copied}


@claims("performance:sh", "benchmarks/peers/README")
async def test_the_benchmarks_targets_exist_and_their_options_parse(guide, monkeypatch):
    pages = [guide("performance"), guide("benchmarks/peers/README")]
    script = "".join(page.take("", language="sh") for page in pages for _ in [*page.left])
    dry = 'make() { command make --dry-run "$@"; }\n' + re.sub(
        r"(?m)^\.venv", r"echo \g<0>", script
    )
    runs = re.findall(r"python -m benchmarks\.peers (.*)", await run_script(dry, ROOT))
    assert len(runs) == script.count("bench-peers") + script.count("benchmarks.peers")
    monkeypatch.setitem(sys.modules, "psycopg", Mock())  # which only the peers' virtualenv has
    parse_args = importlib.import_module("benchmarks.peers.run").parse_args
    for arguments in runs:
        monkeypatch.setattr(sys, "argv", ["peers", *arguments.split()])
        assert parse_args().targets


@claims("web/README:sh")
async def test_the_front_ends_scripts_exist(guide, checkout):
    page = guide("web/README")
    (checkout.folder / "web").mkdir()
    checkout.stand_in_for("npm", "pytest")
    script = page.take("npm ci", language="sh") + page.take("pytest", language="sh")
    install, *runs, tests = await checkout.commands_of(script)
    assert install.words == ["npm", "ci"]
    for _, verb, name, *options in (command.words for command in runs):
        folder = ROOT / "web" / (options[1] if options[:1] == ["-w"] else "")
        assert (
            verb == "run" and name in json.loads((folder / "package.json").read_text())["scripts"]
        )
    assert (ROOT / tests.words[1]).is_file()
    helpers = "".join(path.read_text() for path in ROOT.glob("tests/browser/*.py"))
    variables = [name for name in tests.env if name.startswith("ANTIPHON_")]
    assert variables and [name for name in variables if f'"{name}"' not in helpers] == []


@claims("client:scalars")
async def test_the_scalars_are_the_schemas_with_the_clients_own_types(guide, schema):  # noqa: F811
    shown = yaml.safe_load(guide("client").take("scalars", language="ts"))["scalars"]
    scalars = {n for n, kind in schema.type_map.items() if isinstance(kind, GraphQLScalarType)}
    assert shown.keys() == scalars - specified_scalar_types.keys()
    own = (ROOT / "web/codegen.ts").read_text()
    assert [name for name, kind in shown.items() if f' {name}: "{kind}"' not in own] == []


@claims("CONTRIBUTING")
async def test_the_access_rule_is_one_that_is_tried(guide):
    shown = guide("CONTRIBUTING").take("#member", language="text").splitlines()
    assert set(shown) <= set((ROOT / "tests/access/rules.txt").read_text().splitlines())
