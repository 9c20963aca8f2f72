import re
from pathlib import Path

import pytest
from graphql import build_schema, parse, validate

from services.errors import Code
from services.permissions import Permission
from tests.support.client import only_field

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")])


def operations(page):
    return re.findall(r"```graphql\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(scope="session")
def schema():
    return build_schema((ROOT / "schema.graphql").read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_operations_fit_the_schema_and_links_lead_somewhere(page, schema):
    assert [validate(schema, parse(text)) for text in operations(page)] == [[]] * len(
        operations(page)
    )
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_the_tests_that_stand_beside_a_promise_exist():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", (ROOT / "docs" / "reliability.md").read_text())
    assert named
    for file, name in named:
        assert f"def {name}(" in (ROOT / "tests" / file).read_text()


def test_every_error_code_and_permission_is_listed():
    for page, names in (("errors", Code), ("people", Permission)):
        text = (ROOT / "docs" / f"{page}.md").read_text()
        assert [name for name in names if f"| `{name}` |" not in text] == []


async def test_the_tutorial_works_step_by_step(start):
    owner = (await start(models={"model": "offline:demo"})).owner
    steps = operations(ROOT / "docs" / "tutorial.md")
    define, send, follow, converse, slow, stop, reload, mint = steps
    agent_id = (await owner.query(define))["agent"]["id"]
    sent = await owner.query(send, agentId=agent_id)
    assert await owner.query(send, agentId=agent_id) == sent
    session_id = sent["session"]["id"]
    async with owner.subscribe(follow, sessionId=session_id, afterSeq=sent["afterSeq"]) as stream:
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "COMPLETED"
    async with owner.subscribe(converse, sessionId=session_id) as stream:
        assert (await stream.rest())[-1]["turn"]["outcome"] == "COMPLETED"
    await owner.query(slow, sessionId=session_id)
    assert (await owner.query(stop, sessionId=session_id))["outcome"] == "STOPPED"
    page = (await owner.query(reload, sessionId=session_id))["messages"]
    assert [message["role"] for message in page["nodes"]][:4] == ["USER", "ASSISTANT"] * 2
    user = owner.using(key=(await owner.query(mint))["token"])
    assert only_field(await user.raw(reload, sessionId=session_id)) is None
