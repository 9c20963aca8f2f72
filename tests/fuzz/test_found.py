"""The right answers to inputs that once met a fault."""

import base64
import json

from aiohttp import web

from infra.text import decoded
from tests.fuzz.settling import settle
from tests.providers.calls import chunk, raw
from tests.support import github as gh
from tests.support import slack as sl
from tests.support.client import refused
from tests.support.model_server import Tokens
from tests.support.records import create_record, create_type, titles
from tests.support.routines import runs_of
from tests.test_github import PLACES

BY_TIME = {
    "ses": "sessions(orderBy: LAST_ACTIVITY, after: $after)",
    "run": "runs(filter: {definitionKind: AGENT}, after: $after)",
    "msg": 'searchMessages(query: "a", after: $after)',
}


async def test_a_cursor_whose_time_is_off_the_calendar_is_refused(owner):
    for prefix, call in BY_TIME.items():
        for instant in ("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"):
            cursor = base64.urlsafe_b64encode(json.dumps([instant, f"{prefix}_a"]).encode())
            document = f"query($after: String) {{ {call} {{ nodes {{ __typename }} }} }}"
            error = await refused(owner.query(document, after=cursor.decode()))
            assert (error.code, error.field) == ("VALIDATION_FAILED", "after")


async def test_an_owner_too_long_for_the_index_has_no_records(owner):
    await create_type(owner)
    await create_record(owner, {"name": "Acme"})
    assert await titles(owner, ownerId="a" * 3000) == []


def test_a_codec_of_pythons_own_does_not_rewrite_a_body():
    for charset in ("unicode_escape", "raw_unicode_escape"):
        assert decoded(rb"C:\new\u0041\=", charset) == r"C:\new\u0041\="


async def test_token_counts_that_cannot_be_true_are_replaced_by_estimates(owner, model):
    for tokens in (Tokens(-5, 20), Tokens(100, 2**63), Tokens(100, 20, cached=10**400)):
        model.script(["Four", tokens])
        turn = await owner.ask("Hi", turn="usage { outputTokens estimated }")
        assert turn["outcome"] == "COMPLETED"
        assert turn["usage"] == {"outputTokens": 1, "estimated": True}


async def test_hidden_data_that_json_cannot_hold_is_left_out(owner, model):
    for data in (float("nan"), json.loads("[" * 600 + "]" * 600)):
        model.script([raw(chunk(content="Yes", reasoning_details=[{"data": data}]))])
        turn = await owner.ask("Hi")
        assert (turn["outcome"], turn["text"]) == ("COMPLETED", "Yes")
        await owner.ask("And?", sessionId=turn["sessionId"])
        assert "reasoning_details" not in json.dumps(model.requests[-1].body)


async def test_a_slack_event_that_is_a_lone_surrogate_is_ignored(owner, http):
    async with sl.Slack(http) as slack:
        await slack.install(owner)
        await slack.deliver(sl.envelope("\ud83c"), sl.envelope({"\ud83c": 1}))


async def test_a_slack_event_with_an_id_that_slack_never_makes_is_ignored(server, owner, http):
    async with sl.Slack(http) as slack:
        await slack.install(owner)
        await slack.watch(owner, routine_id := await owner.create_routine(), sender="ANYONE")
        good = slack.write(sl.HELLO)[0]["event"]
        for field in ("channel", "user", "bot_id", "ts", "thread_ts"):
            for id in ("C" * 9000, "1." + "9" * 9000, "C1:C2", "C1\n", "1.٣"):
                await slack.deliver(sl.envelope(good | {field: id}))
        assert await server.sql("SELECT FROM integration_events") == []
        await slack.deliver(sl.envelope(good | {"bot_id": ""}))
        await settle(server)
        assert len(await runs_of(owner, routine_id)) == 1


async def test_a_name_that_github_never_makes_is_not_looked_up(server, owner, http):
    async with gh.GitHub(http) as github:
        installation = await gh.add_app(owner, github)
        humans = await gh.watch(owner, installation, "conversation")
        anyone = await gh.watch(owner, installation, "conversation", sender="ANYONE")
        good, before = gh.commented("ada", "Hi"), github.calls.copy()
        for changed in (
            *({"repository": {"id": 1, "full_name": each}} for each in ("a/" + "é" * 99, "a/..")),
            {"repository": None, "organization": {"login": "a" * 9000}},
            {"installation": {"id": "9" * 9000}},
            {"sender": gh.USERS["ada"] | {"login": ".."}, "issue": {"number": "٣"}},
        ):
            assert await github.deliver(owner, "issue_comment", good | changed) == 200
        await settle(server)
        assert github.calls == before
        assert [len(await runs_of(owner, each)) for each in (humans, anyone)] == [0, 5]


async def test_an_answer_that_lacks_what_its_service_documents_is_no_fault(owner, http):
    async def no_expiry(request):
        if request.path.endswith("access_tokens"):
            github.installation_tokens.add("a")
            return web.json_response({"token": "a"})
        return None

    async with sl.Slack(http) as slack, gh.GitHub(http) as github:
        await slack.install(owner)
        del slack.channels[sl.GENERAL]["id"]
        error = await refused(owner.query(PLACES, id=slack.installation_id))
        assert error.code == "UNAVAILABLE" and "conversations.list" in str(error)
        installation, github.trouble = await gh.add_app(owner, github), no_expiry
        assert len(await owner.query(PLACES, id=installation["id"])) == 1
