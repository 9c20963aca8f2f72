import asyncio
import gzip
import json

import aiohttp
import pytest

from models.people import Role
from services import webhooks
from tests.support.client import refused
from tests.support.routines import (
    call,
    read_routine,
    runs_of,
    started_by,
    update_trigger,
)

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
NAME = {"name": "Zoë"}
TEXT = json.dumps(NAME, ensure_ascii=False)
DEEP = "[" * 5000 + "]" * 5000
BODIES = [
    (JSON, TEXT.encode(), NAME),
    ("Application/JSON; Charset=ISO-8859-1", TEXT.encode("latin-1"), NAME),
    ('application/json; charset="unheard-of"', TEXT.encode(), NAME),
    ("application/json; odd*", TEXT.encode(), NAME),
    ("application/vnd.api+json", TEXT.encode("utf-8-sig"), NAME),
    (JSON, TEXT.encode("utf-16"), NAME),
    (f"{JSON}; charset=utf-8", TEXT.encode("utf-16"), NAME),
    (JSON, b'[1, {"b": null}]', [1, {"b": None}]),
    (JSON, b'"text"', "text"),
    (JSON, b"null", None),
    (JSON, b'{"id": 123456789012345678901234567890}', {"id": 123456789012345678901234567890}),
    (JSON, rb'{"a\u0000": "b\u0000\ud800"}', {"a\ufffd": "b\ufffd\ufffd"}),
    (JSON, b'{"a": 1,}', {"raw": '{"a": 1,}'}),
    (JSON, b"[NaN]", {"raw": "[NaN]"}),
    (JSON, DEEP.encode(), {"raw": DEEP}),
    (JSON, b"", {"raw": ""}),
    (FORM, b"name=Zo%C3%AB+B&tag=1&tag=2&none=", {"name": "Zoë B", "tag": ["1", "2"], "none": ""}),
    (f"{FORM}; charset=windows-1252", b"name=Zo%EB", NAME),
    (f"{FORM}; charset=unheard-of", b"name=Zo%C3%AB", NAME),
    (FORM, "name=Zo%C3%AB\r\n".encode("utf-16"), NAME),
    (FORM, b"a=%00&flag&", {"a": "\ufffd", "flag": ""}),
    (FORM, b'{"url": "/?a=b"}', {"url": "/?a=b"}),  # as from `curl -d`
    (FORM, b"Just words", {"raw": "Just words"}),
    (FORM, b"", {"raw": ""}),
    ("text/plain", b'{"a": 1}\n', {"raw": '{"a": 1}\n'}),
    ("multipart/form-data", b"no parts", {"raw": "no parts"}),
    ("nonsense", b"a\x00b\xff", {"raw": "a\ufffdb\ufffd"}),
    (None, b"", {"raw": ""}),
]


@pytest.fixture
async def routine_id(owner):
    return await owner.create_routine()


@pytest.fixture
async def hook(owner, routine_id):
    return await owner.create_webhook(routine_id)


async def last_call(client, routine_id):
    selection = "triggers { lastCall { status payload truncated } }"
    return (await read_routine(client, routine_id, selection))["triggers"][0]["lastCall"]


async def test_a_body_in_any_ordinary_form_is_its_runs_input(owner, hook):
    multipart = aiohttp.FormData(NAME)
    multipart.add_field("file", b"a,b", filename="rows.csv")
    zipped = {"content-type": JSON, "content-encoding": "gzip"}
    calls = [
        ({"data": multipart}, NAME | {"file": "a,b"}),
        ({"data": gzip.compress(TEXT.encode()), "headers": zipped}, NAME),
        *(
            ({"data": body, "headers": {"content-type": kind} if kind else {}}, expected)
            for kind, body, expected in BODIES
        ),
    ]
    ids = [
        await started_by(owner, hook, skip_auto_headers=["content-type"], **options)
        if isinstance(options["data"], bytes)
        else await started_by(owner, hook, **options)
        for options, _ in calls
    ]
    for run_id, (options, expected) in zip(ids, calls, strict=True):
        run = await owner.run(run_id, selection="triggerId")
        assert (run["status"], run["input"]) == ("COMPLETED", expected), options
        assert (run["source"], run["triggerId"]) == ("TRIGGER", hook["id"])


async def test_every_call_that_reaches_a_trigger_is_kept(server, owner, routine_id, hook):
    viewer = await server.member("Viewer", Role.VIEWER)
    assert await last_call(viewer, routine_id) is None
    await started_by(owner, hook, data=b"x" * 256 * 1024)
    await started_by(owner, hook, {"text": "é" * 10_000})
    kept = await last_call(viewer, routine_id)
    assert kept["truncated"] and kept["payload"].startswith('{"text":"éé')
    assert 16_380 < len(kept["payload"].encode()) <= 16_384

    large = b"x" * (256 * 1024 + 1)
    for body, headers in ((large, {}), (gzip.compress(large), {"content-encoding": "gzip"})):
        assert (await call(owner, hook, data=body, headers=headers))[0] == 413
    assert await last_call(viewer, routine_id) == {
        "status": 413,
        "payload": None,
        "truncated": True,
    }

    await update_trigger(owner, hook["id"], enabled=False)
    status, answer = await call(owner, hook, NAME)
    assert (status, answer["errors"][0]["extensions"]["code"]) == (409, "INVALID_STATE")
    await update_trigger(owner, hook["id"], enabled=True)
    assert await last_call(viewer, routine_id) == {
        "status": 409,
        "payload": NAME,
        "truncated": False,
    }
    assert len(await runs_of(owner, routine_id)) == 2


async def test_only_the_current_address_works(owner, routine_id, hook):
    url = hook["webhookUrl"]
    other = (await owner.create_webhook(routine_id))["webhookUrl"]
    base, _, token = url.rpartition("/")
    rotated = await owner.mutate(
        "rotateWebhook", "TriggerIdInput", "trigger { webhookUrl }", triggerId=hook["id"]
    )
    for wrong in (url, url[:-1], f"{base}/2{token[1:]}", f"{base}/1-é", f"{other[:-42]}{token}"):
        assert (await call(owner, {"webhookUrl": wrong}, NAME))[0] == 404
    assert await last_call(owner, routine_id) is None
    assert (await owner.http.get(rotated["trigger"]["webhookUrl"])).status == 405

    run_id = await started_by(owner, rotated["trigger"], NAME)
    await owner.mutate("deleteTrigger", "TriggerIdInput", "deletedId", triggerId=hook["id"])
    assert (await call(owner, rotated["trigger"], NAME))[0] == 404
    assert (await owner.run(run_id))["status"] == "COMPLETED"


async def test_a_repeated_idempotency_key_starts_no_second_run(owner, routine_id, hook):
    def keyed(key, to=hook):
        return call(owner, to, NAME, headers={"idempotency-key": key})

    answers = [*await asyncio.gather(*(keyed("a") for _ in range(8))), await keyed("a")]
    assert answers == [answers[0]] * 9
    await keyed("b")
    await keyed("a", await owner.create_webhook(routine_id))
    assert (await keyed("x" * 257))[0] == 400
    assert len(await runs_of(owner, routine_id)) == 3


async def test_a_call_that_was_not_stored_is_not_accepted(owner, routine_id, hook, monkeypatch):
    def fail(delivery):
        raise RuntimeError("Private detail")

    with monkeypatch.context() as patch:
        patch.setattr(webhooks, "_kept", fail)
        status, answer = await call(owner, hook, NAME)
    assert status == 500 and "Private" not in str(answer)
    run_id = await started_by(owner, hook, NAME)
    assert [run["id"] for run in await runs_of(owner, routine_id)] == [run_id]


async def test_an_agents_trigger_is_on_and_fires_while_the_agent_is_active(owner, model):
    agent_id = await owner.create_agent(instructions="Help.")
    hook = await owner.create_webhook(agent_id, enabled=None)
    run = await owner.run(
        await started_by(owner, hook, NAME), selection="definition { __typename }"
    )
    assert (run["status"], run["definition"]) == ("COMPLETED", {"__typename": "Agent"})
    assert model.requests[0].messages[0] == ("system", "Help.")
    await owner.update_agent(agent_id, status="INACTIVE")
    assert (await call(owner, hook, NAME))[0] == 409
    await owner.mutate("deleteAgent", "AgentIdInput", "deletedId", agentId=agent_id)
    assert (await call(owner, hook, NAME))[0] == 404


async def test_a_definition_has_at_most_20_triggers(owner, routine_id):
    for _ in range(20):
        await owner.create_webhook(routine_id)
    assert (await refused(owner.create_webhook(routine_id))).code == "LIMIT_EXCEEDED"
