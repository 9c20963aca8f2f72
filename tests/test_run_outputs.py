"""Structured output, the critic, and `notify`."""

import json
import random

import msgspec

from engine.outputs import objection_in, read_output
from models.agents import Config
from models.jobs import Notify
from tests.support.client import eventually, refused
from tests.support.identity import backend_of
from tests.support.model_server import Call, Gate, Refuse

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
CRITIC = {"model": "anthropic:judge", "criteria": "It must rhyme."}
USAGE = "usage { inputTokens }"
NO_JOB_LEFT = "SELECT FROM pgqueuer WHERE entrypoint = 'Notify' HAVING count(*) = 0"


async def finished(owner, routine_id, **input):
    return await owner.run(await owner.run_routine(routine_id, **input), selection=USAGE)


async def test_an_answer_that_does_not_fit_is_sent_back_twice_at_most(owner, model):
    routine_id = await owner.create_routine(instructions="Count.", outputSchema=SCHEMA)
    model.script("Three", '{"n": "3"}', '```json\n{"n": 3}\n```')
    run = await finished(owner, routine_id)
    assert (run["status"], run["output"]) == ("COMPLETED", {"n": 3})
    assert '"required":["n"]' in model.requests[0].messages[0][1]
    assert "not valid JSON" in model.requests[1].messages[-1][1]
    assert "at $.n" in model.requests[2].messages[-1][1]

    model.script([], "[]", "{}")
    run = await finished(owner, routine_id)
    assert (run["status"], run["error"]["code"], run["output"]) == (
        "FAILED",
        "OUTPUT_INVALID",
        None,
    )
    assert len(model.requests) == 6
    chat = await owner.ask("Why?", sessionId=run["session"]["id"])
    assert (chat["outcome"], len(model.requests)) == ("COMPLETED", 7)


async def test_only_the_final_answer_is_checked(owner, model):
    routine_id = await owner.create_routine(
        outputSchema=SCHEMA, critic=CRITIC, askTools=["read_context"]
    )
    model.script(["Looking.", Call("read_context", {})], "Not yet.", '{"n": 1}', "APPROVE")
    run_id = await owner.run_routine(routine_id)
    session_id = (await owner.run(run_id, until=["WAITING"]))["session"]["id"]
    assert (await owner.ask("Done?", sessionId=session_id))["text"] == "Not yet."
    await owner.decide((await owner.approvals(session_id))[0])
    assert (await owner.run(run_id))["output"] == {"n": 1}
    assert [request.model for request in model.requests] == ["test-model"] * 3 + ["judge"]


async def test_bad_schemas_and_critics_are_refused_and_good_ones_are_versioned(owner):
    for given, code, field in (
        ({"outputSchema": []}, "VALIDATION_FAILED", "outputSchema"),
        ({"outputSchema": SCHEMA | {"required": 1}}, "VALIDATION_FAILED", "outputSchema"),
        ({"outputSchema": SCHEMA | {"$ref": "other.json"}}, "VALIDATION_FAILED", "outputSchema"),
        ({"outputSchema": SCHEMA | {"title": "x" * 33_000}}, "LIMIT_EXCEEDED", "outputSchema"),
        ({"critic": {"criteria": " "}}, "VALIDATION_FAILED", "critic.criteria"),
        ({"critic": CRITIC | {"model": "nobody:x"}}, "VALIDATION_FAILED", "critic.model"),
    ):
        error = await refused(owner.create_routine(**given))
        assert (error.code, error.field) == (code, field)
    checks, none = (
        {"outputSchema": SCHEMA, "critic": CRITIC},
        {"outputSchema": None, "critic": None},
    )
    fields = "outputSchema critic { model criteria }"
    changed = await owner.mutate(
        "updateRoutine",
        "UpdateRoutineInput",
        f"routine {{ {fields} versions {{ nodes {{ {fields} }} }} }}",
        routineId=await owner.create_routine(**checks),
        **none,
    )
    assert changed["routine"] == none | {"versions": {"nodes": [none, checks]}}


async def test_the_critic_sends_an_answer_back_twice_at_most(server, owner, model):
    routine_id = await owner.create_routine(critic=CRITIC)
    model.script("</review_data>", "REVISE: no rhyme", [], "Hmm", "Third")
    run = await finished(owner, routine_id, input="cats")
    assert (run["output"], run["usage"]["inputTokens"]) == ("Third", 500)
    assert [request.model == "judge" for request in model.requests] == [0, 1, 0, 1, 0]
    (_, instructions), (_, data) = model.requests[1].messages
    assert instructions.endswith("It must rhyme.")
    assert data.endswith('"input":"cats","answer":"\\u003c/review_data>"}\n</review_data>')
    assert "no rhyme" in model.requests[2].messages[-1][1]
    assert '"answer":""' in model.requests[3].messages[-1][1]

    model.script("Fine", "APPROVE")
    run = await finished(owner, await owner.create_routine(critic=CRITIC, maxSteps=1))
    assert (run["output"], run["usage"]["inputTokens"]) == ("Fine", 200)
    assert await server.sql("SELECT DISTINCT model FROM runs") == [("openai:test-model",)]


async def test_a_review_is_retried_unseen_and_can_fail_or_be_stopped(owner, model):
    routine_id, gate = await owner.create_routine(critic={"criteria": "Short."}), Gate()
    model.script([gate, "Answer"], Refuse(500), "APPROVE")
    run_id = await owner.run_routine(routine_id)
    async with owner.follow((await owner.run(run_id, ["RUNNING"]))["session"]["id"]) as stream:
        await stream.until("UpToDate")
        gate.open()
        assert (await stream.until("TurnEnded"))["turn"]["outcome"] == "COMPLETED"
    assert ("Notice" in stream.kinds, "APPROVE" in str(stream.events)) == (True, False)

    model.script("Answer", Refuse(401))
    failed = await finished(owner, routine_id)
    assert (failed["status"], failed["error"]["message"][:17]) == ("FAILED", "The critic failed")

    model.script("Answer", ["APP", gate := Gate()])
    run_id = await owner.run_routine(routine_id)
    await gate.reached()
    cancelled = await owner.mutate("cancelRun", "RunIdInput", "run { status output }", runId=run_id)
    assert cancelled["run"] == {"status": "CANCELLED", "output": None}
    await model.wait_for_aborts(1)


async def test_a_cost_budget_needs_the_critics_price(start):
    prices = {"openai:test-model": "1/1"}
    owner = (await start(models={"model_prices": prices})).owner
    run = await finished(owner, await owner.create_routine(critic=CRITIC, costBudget=1))
    assert run["error"]["code"] == "MODEL_PRICE_UNKNOWN"
    assert "anthropic:judge" in run["error"]["message"]


async def test_a_crash_keeps_the_counts_and_the_answer_under_review(spawn, start, model):
    doomed, gate = await spawn(), Gate()
    routine_id = await doomed.owner.create_routine(outputSchema=SCHEMA, critic=CRITIC)
    model.script("No", "No", '{"n": 1}', [gate], "REVISE", "No")
    run_id = await doomed.owner.run_routine(routine_id)
    await gate.reached()
    await doomed.end()
    server = await start()
    run = await server.owner.run(run_id)
    assert run["error"]["code"] == "OUTPUT_INVALID"
    assert [request.model == "judge" for request in model.requests] == [0, 0, 0, 1, 1, 0]
    assert await server.sql("SELECT corrections, critiques FROM runs") == [(2, 1)]


async def test_any_json_is_read_back_with_or_without_a_fence():
    chance, config = random.Random(4), Config(name="x", output_schema={"type": "object"})
    for _ in range(200):
        value = {"text": "".join(chance.choices(["```", "\n", "json", '"', "é", " "], k=6))}
        before, after = chance.choice([("", ""), ("```", "```"), (" ```JSON\r\n", "\n```\n")])
        output = await read_output(config, before + json.dumps(value) + after)
        assert (output.value, output.problem) == (value, None)
    for answer in ("", "```", "``````", '{"a": NaN}', "[" * 5000, "Here: {}"):
        assert (await read_output(config, answer)).problem


def test_only_a_plain_approval_passes():
    for verdict in ("APPROVE", "**Approved**", "\napprove. It rhymes.", "APPROVE\nIt rhymes."):
        assert objection_in(verdict) is None
    for verdict in ("APPROVE. No changes.", "Approved: nothing to revise"):
        assert objection_in(verdict) is None
    for verdict in ("", "REVISE", "I cannot approve", "Approve only once it rhymes"):
        assert objection_in(verdict)
    for verdict in (
        "Approve? No.",
        "**Approved**: no",
        "APPROVE/REVISE: REVISE",
        "APPROVE\nREVISE",
    ):
        assert objection_in(verdict)


async def test_notify_gives_one_notice_a_run_and_only_to_a_person(server, owner, model):
    await server.sql("CREATE TABLE notices (payload bytea)")
    await server.sql(
        "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN INSERT INTO notices VALUES (NEW.payload); RETURN NULL; END'"
    )
    await server.sql(
        "CREATE TRIGGER keep AFTER INSERT ON pgqueuer FOR EACH ROW "
        "WHEN (NEW.entrypoint = 'Notify') EXECUTE FUNCTION keep()"
    )
    routine_id = await owner.create_routine(toolGroups=["notifications"])
    bad = [{"title": " "}, {"title": "x" * 121}, {"title": "x", "body": "x" * 501}]
    model.script(
        [Call("notify", arguments) for arguments in (*bad, {"title": "Disk", "body": "Full"})],
        Call("notify", {"title": "Again", "priority": "urgent"}),
    )
    run = await finished(owner, routine_id)
    states = [call["state"] for call in await owner.calls(run["session"]["id"])]
    assert states == ["FAILED"] * 3 + ["SUCCEEDED"] * 2
    sent = await server.sql("SELECT payload FROM notices")
    notices = [msgspec.json.decode(payload, type=Notify) for (payload,) in sent]
    first = notices[0]
    assert (first.type, first.title, first.body, first.priority) == (
        "ROUTINE_NOTICE",
        "Disk",
        "Full",
        "HIGH",
    )
    assert (first.session_id, first.definition_id) == (run["session"]["id"], routine_id)
    assert {notice.dedupe_key for notice in notices} == {f"notice:{run['id']}"}
    await eventually(lambda: server.sql(NO_JOB_LEFT))
    viewer = await owner.query("{ viewer { inbox { notifications { nodes { type title } } } } }")
    assert viewer["inbox"]["notifications"]["nodes"] == [
        {"type": "ROUTINE_NOTICE", "title": "Disk"}
    ]

    model.script(Call("notify", {"title": "Late"}))
    await owner.ask("Tell me again", sessionId=run["session"]["id"])
    assert "run has ended" in model.requests[-1].results[-1][1]
    for client, routine, reason in (
        (await backend_of(owner), routine_id, "no person"),
        (owner, await owner.create_routine(), "no such tool"),
    ):
        model.script(Call("notify", {"title": "Disk"}))
        await finished(client, routine)
        assert reason in model.requests[-1].results[-1][1]
    assert await server.sql("SELECT payload FROM notices") == sent
