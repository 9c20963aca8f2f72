"""`/metrics`: who may read it, what it counts, and several processes behind one port."""

import asyncio
import re
import signal
import sys
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from services import workspaces
from tests.support.client import refused
from tests.support.model_server import Call, Gate, Refuse, Tokens
from tests.support.monitoring import scrape, scrape_until, status_of
from tests.support.receiver import Receiver

KEY = "the-scrapers-own-key"
ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs/monitoring.md").read_text()


async def test_only_the_operator_reads_metrics(start):
    server = await start(metrics_key=KEY)
    owner, scraper = server.owner, server.owner.using(key=KEY)
    _, tenant = await workspaces.create_workspace(server.db, "Tenant", "Zed")
    own_token = await owner.mutate(
        "createAccessToken", "CreateAccessTokenInput", "token", externalId="x"
    )
    await server.sql("UPDATE members SET role = 'OWNER' WHERE external_id = 'x'")
    callers = {
        scraper: 200,
        owner: 200,
        owner.using(key=own_token["token"]): 401,
        owner.using(key=tenant): 403,
        await server.member("Ada", "ADMIN"): 403,
        await owner.guest(): 403,
        owner.using(key=KEY[:-1]): 401,
        owner.using(key="é"): 401,
    }
    assert [await status_of(each, "/metrics") for each in callers] == [*callers.values()]
    async with owner.http.get(f"{owner.url}/metrics") as response:
        assert response.status == 401
    assert (await refused(scraper.create_session())).code == "UNAUTHENTICATED"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the process's own metrics")
async def test_what_happens_is_counted_under_the_documented_names(start, redis, model, host):
    async def fail(call, request):
        return web.Response(status=500)

    owner = (await start(redis_url=redis.url)).owner
    await host.register(owner, "chosen_one")
    await host.register(owner, "chosen_two", handler=fail)
    agent_id, routine_id = await owner.create_agent(), await owner.create_routine()
    calls = [Call("chosen_one", {}), Call("chosen_two", {}), Tokens(100, 20)]
    model.script(calls, ["Done.", Tokens(200, 5)], Refuse(401), ["Ran.", Tokens(30, 1)])
    await owner.ask("Go", agentId=agent_id, model="openai:chosen")
    code = (await owner.ask("Again"))["error"]["code"]
    await owner.run(await owner.run_routine(routine_id))
    await refused(owner.query("query chosen { chosen }"))
    await refused(owner.using(transport="ws").update_session("ses_chosen", title="A"))
    await status_of(owner, "/chosen")

    metrics = await scrape(owner)
    assert metrics("antiphon_turns_total", outcome="COMPLETED") == 2
    assert metrics("antiphon_turns_total", outcome="FAILED", code=code) == 1
    assert metrics("antiphon_turn_seconds_bucket", le="+Inf") == 3
    assert metrics("antiphon_model_calls_total", provider="openai", code="OK") == 3
    assert metrics("antiphon_model_calls_total", code=code) == 1
    assert metrics("antiphon_first_token_seconds_count") == 3
    assert metrics.each("antiphon_tokens_total", provider="openai") == [330, 26]
    assert metrics("antiphon_tool_calls_total", toolkit="host", state="SUCCEEDED") == 1
    assert metrics("antiphon_tool_calls_total", toolkit="host", state="FAILED") == 1
    assert metrics("antiphon_runs_total", status="COMPLETED") == 1
    assert metrics("antiphon_operations_total", type="mutation", code="OK") == 7
    assert metrics("antiphon_operations_total", type="mutation", code="NOT_FOUND") == 1
    assert metrics("antiphon_operations_total", code="GRAPHQL_VALIDATION_FAILED") == 1
    assert metrics("antiphon_http_responses_total", status="404") == 1
    assert "chosen" not in metrics.text

    served = {f.name + "_total" * (f.type == "counter"): f for f in metrics.families}
    rows = re.findall(r"^\| (`(?:antiphon|process)_.*?) \|(.*?)\|", PAGE, re.MULTILINE)
    listed = {
        name: set(re.findall(r"\w+", labels))
        for names, labels in rows
        for name in re.findall(r"\w+", names)
    }
    labels = {name: {key for s in f.samples for key in s.labels} for name, f in served.items()}
    assert listed == {name: its - {"process", "le"} for name, its in labels.items()}
    in_alerts = set(re.findall(r"antiphon_\w+", PAGE.partition("### Alerts")[2]))
    assert in_alerts <= {sample.name for sample in metrics.samples}

    assert metrics("antiphon_redis_up") == 1
    redis.stop()
    await scrape_until(owner, lambda metrics: metrics("antiphon_redis_up") == 0)
    assert await status_of(owner, "/health/ready") == 200


async def test_every_failure_has_a_series_before_it_first_happens(owner):
    """Prometheus sees no increase in one that first appears at 5."""
    source = "".join(
        p.read_text() for f in ("engine", "services") for p in ROOT.glob(f"{f}/**/*.py")
    )
    of_calls = set(re.findall(r'ProviderError\(\s*"([A-Z_]+)"', source))
    of_turns = of_calls | set(re.findall(r'[Ff]ailure\(\s*"([A-Z_]+)"', source))
    assert {"PROVIDER_TIMEOUT", "MAX_STEPS_REACHED", "NOT_AWAITED"} < of_turns
    metrics = await scrape(owner)
    for code in of_turns:
        assert metrics("antiphon_turns_total", outcome="FAILED", code=code) == 0
    for code in of_calls:
        assert metrics("antiphon_model_calls_total", provider="openai", code=code) == 0
    assert metrics.each("antiphon_tokens_total", provider="openai") == [0, 0]


async def test_a_call_that_is_cut_short_is_not_counted_as_one_that_went_well(owner, model):
    model.script(["So far", Gate(), "never said"])
    session_id = (await owner.send("Hi"))["session"]["id"]
    async with owner.follow(session_id) as stream:
        await stream.until_draft("So far")
        await owner.stop(session_id)
        await stream.until("TurnEnded")
    metrics = await scrape(owner)
    assert [metrics("antiphon_model_calls_total", code=c) for c in ("INTERRUPTED", "OK")] == [1, 0]


async def test_gauges_follow_subscriptions_turns_and_queues(start, model, monkeypatch):
    monkeypatch.setattr("services.deliveries.jobs.LOOK_SECONDS", 3600)
    server, gate = await start(max_turns=1), Gate()
    owner = server.owner
    async with Receiver() as receiver:
        fields = {"url": receiver.url, "events": ["TURN_ENDED"]}
        await owner.mutate(
            "createWebhookEndpoint", "CreateWebhookEndpointInput", "__typename", **fields
        )
    model.script([gate, "Done."])
    _, second = [(await owner.send("Hi"))["session"]["id"] for _ in range(2)]
    async with owner.follow(second) as sse, owner.using(transport="ws").follow(second) as socket:
        for stream in (sse, socket):
            await stream.until("UpToDate")
        metrics = await scrape(owner)
        assert (metrics("antiphon_subscriptions"), metrics("antiphon_running_turns")) == (2, 1)
        assert metrics("antiphon_backlog", queue="turns") == 1
        assert metrics("antiphon_backlog_age_seconds", queue="turns") > 0
        gate.open()
        await sse.until("TurnEnded")
    metrics = await scrape_until(owner, lambda metrics: metrics("antiphon_subscriptions") == 0)
    assert metrics("antiphon_operations_total", type="subscription", code="OK") == 2
    assert metrics("antiphon_backlog", queue="turns") == 0
    assert metrics("antiphon_backlog", queue="deliveries") == 2


async def test_a_pool_that_is_used_up_shows_and_holds_up_no_scrape(start, monkeypatch):
    monkeypatch.setattr("services.monitoring.scraping.ANSWER_SECONDS", 0.05)
    server = await start(database_pool_size=2, metrics_key=KEY)
    scraper = server.owner.using(key=KEY)
    async with server.db.transaction(), server.db.transaction():
        during = await scrape_until(scraper, lambda metrics: metrics("antiphon_pool_waiting"))
        assert (during("antiphon_pool_in_use"), during("antiphon_pool_size")) == (2, 2)
        assert during.each("antiphon_backlog") == []
    after = await scrape_until(scraper, lambda metrics: metrics.each("antiphon_backlog"))
    assert after("antiphon_pool_wait_seconds_total") > during("antiphon_pool_wait_seconds_total")


async def test_one_scrape_has_every_process_and_tells_of_one_that_is_stuck(spawn, redis):
    server = await spawn("--workers", "2", ANTIPHON_REDIS_URL=redis.url)
    owner, completed = server.owner, {"outcome": "COMPLETED"}
    owner.headers["connection"] = "close"  # so that each request finds a process that is awake
    await scrape_until(owner, lambda metrics: metrics("antiphon_process_up") == 2)
    copies = psutil.Process(server.pid).children()
    for turns, asleep in enumerate(copies, 1):
        asleep.send_signal(signal.SIGSTOP)
        try:
            await asyncio.gather(*(owner.ask("Hi") for _ in range(turns)))
            if turns == 2:
                assert sorted((await scrape(owner)).each("antiphon_process_up")) == [0, 1]
        finally:
            asleep.send_signal(signal.SIGCONT)
    metrics = await scrape_until(owner, lambda metrics: metrics("antiphon_process_up") == 2)
    assert sorted(metrics.each("antiphon_turns_total", **completed)) == [1, 2]
    assert len(metrics.each("antiphon_backlog", queue="turns")) == 1
