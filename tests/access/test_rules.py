"""The server does what each line of rules.txt says."""

import pytest
from graphql import DocumentNode, KnownFragmentNamesRule, specified_rules, validate

from services import housekeeping
from services.files import jobs as file_jobs
from services.mcp import health
from services.usage import retention
from tests.access.overhearing import overhear
from tests.access.rows import Rows
from tests.access.rules import RULES
from tests.access.trial import Trial
from tests.access.world import build_world
from tests.support.issuer import LocalIssuer
from tests.support.receiver import Receiver
from tests.support.slack import Slack


def validate_the_call(schema, tree, **options):
    """The fragments are generated from the schema, and checking them takes a sixth of the walk."""
    rules = [rule for rule in specified_rules if rule is not KnownFragmentNamesRule]
    return validate(schema, DocumentNode(definitions=tree.definitions[:1]), rules, **options)


@pytest.fixture
async def trial(start, model, host, http, monkeypatch, tmp_path):
    # These change rows by themselves, and would go on after `Rows.undo` has put them back.
    monkeypatch.setattr(retention, "LOOK_SECONDS", 3600)
    monkeypatch.setattr(housekeeping, "PURGE_SECONDS", 3600)
    monkeypatch.setattr(health, "ROUND_SECONDS", 3600)
    monkeypatch.setattr(file_jobs, "SWEEP_SECONDS", 3600)
    async with Receiver() as receiver, LocalIssuer() as issuer, Slack(http) as slack:
        catalog = tmp_path / "mcp.toml"
        catalog.write_text(f'[[http]]\nid = "wiki"\nname = "Wiki"\nurl = "{receiver.url}"')
        server = await start(models={"screening": False}, rate_limit=0, mcp_file=catalog)
        world = await build_world(server, model, host, receiver, issuer, slack)
        rows = Rows(server)
        await rows.note()
        monkeypatch.setattr("server.documents.validate", validate_the_call)
        yield Trial(world, rows)


@pytest.mark.timeout(500)
async def test_each_caller_gets_what_the_table_says(trial):
    for rule in RULES:
        await trial.run(rule)
    await overhear(trial)
    if trial.problems:
        pytest.fail("\n".join(trial.problems), pytrace=False)
    unread = [secret for secret in trial.world.secrets if secret not in trial.read_rightfully]
    assert not unread, "No rule reaches these, so their absence elsewhere proves nothing."
