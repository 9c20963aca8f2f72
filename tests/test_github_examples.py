"""GitHub's own example payloads. The texts below were read off them by hand."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from tests.support.github import add_app, watch
from tests.support.model_server import Gate
from tests.test_github import github, taken  # noqa: F401

INDEX = Path(__file__).parent.joinpath(
    "clients/node_modules/@octokit/webhooks-examples/api.github.com/index.json"
)
pytestmark = pytest.mark.skipif(
    os.environ.get("CI") != "true" and not INDEX.exists(), reason="needs `npm ci` in tests/clients"
)

FAMILIES = ("code", "conversation", "ci", "projects", "activity")
# The text of these is what a person wrote, which the payload holds beside the link to it.
WRITTEN = {"issues", "pull_request", "discussion"} | {
    f"{each}_comment" for each in ("issue", "pull_request_review", "commit", "discussion")
}
# How every other text begins.
BEGINNINGS = {
    "push": (
        "Deleted tag simple-tag",
        "Pushed to branch master\n\nInitial commit",
        "Pushed to tag simple-tag\n\nAdding a .gitignore file",
    ),
    "create": ("Created tag simple-tag",),
    "delete": ("Deleted tag simple-tag",),
    "release": ("0.0.1",),
    "pull_request_review": ("Review: commented", "Review: dismissed"),
    "pull_request_review_thread": ("Maybe you should use more emoji", "sup"),
    "check_run": (
        "API Review: ",
        "Octocoders-linter: ",
        "randscape: neutral\n\nReport\n\nIt's all",
    ),
    "check_suite": ("octocoders-linter: ",),
    "workflow_run": ("Manually triggered workflow: ", "ci(action): update actions/setup-node"),
    "workflow_job": (
        "Analyze (",
        "Do examples",
        "Test workflow: ",
        "linters: ",
        "test:",
        "update:",
    ),
    "status": ("default: success",),
    "projects_v2_item": ("Project item ",),
    "repository": ("Repository ",),
    "public": ("Public: Codertocat/Hello-World",),
    "star": ("Star created: Codertocat/Hello-World", "Star deleted: Codertocat/Hello-World"),
    "watch": ("Watch started: Codertocat/Hello-World",),
    "fork": ("Fork: Octocoders/Hello-World",),
    "member": ("Member added: hacktocat", "Member edited: octocat"),
    "label": tuple(f"Label {did}: :bug: Bugfix" for did in ("created", "deleted", "edited")),
    "milestone": tuple(f"Milestone {did}: v1.0" for did in ("closed", "created", "deleted")),
    "gollum": ("Changed the wiki: Home",),
}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from objects_in(each)


def check(kind, payload, input):
    assert input["event"] == kind
    sender, repository = payload["sender"], payload.get("repository")
    assert input["sender"] == {
        "id": str(sender["id"]),
        "name": sender["login"],
        "bot": sender["type"] in ("Bot", "Organization"),
    }
    if kind == "projects_v2_item":
        assert input["place"] is None and payload["action"] in input["text"]
    else:
        assert input["place"]["id"] == str(repository["id"])
        assert repository["html_url"].endswith("/" + input["place"]["name"])
    if kind in WRITTEN:
        found = [each for each in objects_in(payload) if each.get("html_url") == input["url"]]
        written = next(each for each in found if "body" in each)
        assert ("#" in input["url"] or "commit" in kind) == kind.endswith("comment")
        parts = [written.get("title"), written["body"]]
        assert input["text"] == "\n\n".join(part for part in parts if part)
        if kind != "commit_comment":
            number = input["url"].partition("#")[0].rpartition("/")[2]
            assert input["thread"] == f"{repository['id']}#{number}"
    else:
        assert input["text"].startswith(BEGINNINGS[kind])
    if outcome := (payload.get(kind) or {}).get("conclusion"):
        assert f": {outcome}" in input["text"]
    outline = json.dumps(input["payload"])
    assert "api.github.com" not in outline and "avatars" not in outline
    assert all(input["payload"][k]["id"] == v["id"] for k, v in payload.items() if has_id(v))


def has_id(value):
    return isinstance(value, dict) and "id" in value


async def test_every_example_is_accepted_and_read(server, owner, github, model):  # noqa: F811
    gate = Gate()  # only the runs' inputs matter
    model.answer_with(lambda _: [gate, "Done."])
    await watch(owner, await add_app(owner, github), *FAMILIES, sender="ANYONE")
    kinds = json.loads(await asyncio.to_thread(INDEX.read_bytes))
    examples = [(kind["name"], payload) for kind in kinds for payload in kind["examples"]]
    assert [await github.deliver(owner, *each) for each in examples] == [200] * 329
    await taken(server)
    supported = {
        json.dumps(each, sort_keys=True): each
        for each in examples
        if each[0] in WRITTEN or each[0] in BEGINNINGS
    }
    inputs = await server.sql("SELECT input FROM runs ORDER BY id")
    for (kind, payload), (input,) in zip(supported.values(), inputs, strict=True):
        check(kind, payload, input)
