"""Spans, as an OTLP receiver gets them."""

import json
import signal

import pytest
from aiohttp import web
from structlog.testing import capture_logs

from infra.traces import open_tracer
from tests.support.client import refused
from tests.support.model_server import Call, Refuse, Tokens
from tests.support.monitoring import Collector

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PRIVATE = "zq-private"


@pytest.fixture
async def collector(monkeypatch):
    async with Collector() as receiver:
        for name, value in receiver.env.items():
            monkeypatch.setenv(name, value)
        yield receiver


def traced(client, flags="01"):
    client = client.using()
    client.headers |= {"traceparent": f"00-{TRACE}-{CALLER}-{flags}", "tracestate": "a=1"}
    return client


async def test_a_trace_goes_from_the_caller_through_a_queued_turn_to_a_host_tool(
    collector, start, redis, model, host
):
    async def fail(call, request):
        return web.Response(status=500, text=PRIVATE)

    owner = (await start(redis_url=redis.url, max_turns=0)).owner
    await start(redis_url=redis.url)
    await host.register(owner, "look", handler=fail)
    agent_id = await owner.create_agent(PRIVATE, instructions=PRIVATE)
    model.script([Call("look", {"for": PRIVATE}), Tokens(100, 20, cached=60)], [PRIVATE])
    ended = await traced(owner).ask(PRIVATE, agentId=agent_id)

    (operation,) = await collector.named("mutation sendMessageAndWait")
    (turn,), (tool,) = [await collector.named(n) for n in ("invoke_agent", "execute_tool look")]
    first, second = await collector.named("chat test-model", 2)
    spans = operation, turn, first, tool, second
    assert [span.parent for span in spans] == [CALLER, operation.id, turn.id, turn.id, turn.id]
    assert {span.trace for span in spans} == {TRACE}
    assert [span.failed for span in spans] == [False, False, False, True, False]
    sent = host.calls[0].headers
    assert (sent["traceparent"], sent["tracestate"]) == (f"00-{TRACE}-{tool.id}-01", "a=1")
    assert first.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "test-model",
        "gen_ai.conversation.id": ended["sessionId"],
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
        "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.response.finish_reasons": ["tool_calls"],
    }
    assert turn.attributes["antiphon.turn.id"] == ended["id"]
    assert turn.attributes["antiphon.turn.outcome"] == "COMPLETED"
    assert collector.services == {"antiphon"}
    assert PRIVATE.encode() not in collector.received


async def test_failures_are_codes_and_the_callers_sampling_holds(collector, start, model):
    owner = (await start()).owner
    await traced(owner, flags="00").ask("Unsampled")
    owner.headers["traceparent"] = PRIVATE
    model.script(Refuse(400, PRIVATE))
    code = (await owner.ask("Hi"))["error"]["code"]
    deleting = f'deleteSession(input: {{sessionId: "{PRIVATE}"}}) {{ deletedId }}'
    await refused(owner.query(f"mutation zq {{ zq: {deleting} }}"))
    expected = {
        "mutation deleteSession": "NOT_FOUND",
        "invoke_agent": code,
        "chat test-model": code,
    }
    for name, error in expected.items():
        (span,) = await collector.named(name)
        assert (span.failed, span.attributes["error.type"]) == (True, error)
    assert b"zq-" not in collector.received and "zq" not in str(collector.spans)
    assert TRACE not in {span.trace for span in collector.spans}


async def test_a_stop_sends_what_is_left_and_a_refusing_collector_costs_only_a_line(
    collector, spawn, model
):
    collector.status = 403
    settings = {"OTEL_BSP_SCHEDULE_DELAY": "600000", "OTEL_SERVICE_NAME": "support"}
    server = await spawn(**collector.env | settings)
    model.script(Refuse(400))
    assert (await traced(server.owner).ask("Hi"))["outcome"] == "FAILED"
    assert await server.end(signal.SIGTERM) == 0
    assert (len(collector.spans), collector.services) == (3, {"support"})
    *of_turn, line = map(json.loads, server.log.read_text().splitlines())
    assert [each["trace_id"] for each in of_turn] == [TRACE, TRACE]
    assert line["logger"].startswith("opentelemetry") and "403" in line["event"]


@pytest.mark.parametrize(
    ("name", "value", "warnings"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", 0),
        ("OTEL_TRACES_EXPORTER", "none", 0),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", 0),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", 1),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1:1", 1),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "100", 1),  # less than a batch
        ("OTEL_ATTRIBUTE_COUNT_LIMIT", "many", 1),
    ],
)
async def test_the_standard_variables_keep_traces_off(
    collector, monkeypatch, name, value, warnings
):
    monkeypatch.setenv(name, value)
    with capture_logs() as logs:
        async with open_tracer() as tracer:
            assert (tracer, len(logs)) == (None, warnings)
