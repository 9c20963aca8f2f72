"""Waits for the servers to finish what is left, and reads the final state."""

import asyncio
from contextlib import suppress

import psutil

_TURN = "id outcome attempt error { code }"
_SESSION = f"""id kind phase queuedMessages {{ id }} lastTurn {{ {_TURN} }}
  messages(last: 100) {{ pageInfo {{ hasPreviousPage }} nodes {{
    id role text clientMessageId finishReason turn {{ {_TURN} }}
    parts {{ ... on ToolCall {{ id name state }} }} }} }}"""
_RUN = "id status source input error { code } definition { id }"
_BACKLOG = {
    "turns": "turns WHERE outcome IS NULL",
    "runs": "runs WHERE ended_at IS NULL",
    "schedules": "triggers WHERE next_run_at <= now()",
    "deliveries": "deliveries WHERE status = 'PENDING'",
    "jobs": "pgqueuer",
    "usage to add up": "usage_pending",
    "messages to index": "unindexed_messages",
}
_COUNTS = "SELECT " + ", ".join(f"(SELECT count(*) FROM {rows})" for rows in _BACKLOG.values())
_LAPSE_CLAIMS = """UPDATE deliveries SET next_attempt_at = now()
  WHERE next_attempt_at > now() AND last_attempt_at < now() - interval '5 s'"""
_RUNS = "SELECT count(*) FROM runs"


async def settle(workload, seconds, *, hurry):
    """With `hurry`, a delivery that a dead server had claimed does not wait its half minute."""
    cluster, runs = workload.cluster, None
    # A server that has been frozen may yet store a webhook call whose sender gave up on it.
    while runs != (runs := await cluster.sql(_RUNS)):
        workload.history.backlog = await _backlog_after(cluster, seconds, hurry)
        await _read_final_state(workload)


async def _backlog_after(cluster, seconds, hurry):
    counts = ()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while any(counts := (await cluster.sql(_COUNTS))[0]):
                if hurry:
                    await cluster.sql(_LAPSE_CLAIMS)
                await asyncio.sleep(1)
    return dict(zip(_BACKLOG, counts, strict=True))


async def _read_final_state(workload):
    history, owner = workload.history, workload.cluster.owner
    history.sessions, history.undelivered = [], []
    for client in (owner, *workload.people):
        for kind in ("CHAT", "RUN", "CHILD"):
            history.sessions += await every(
                client, "sessions", f"filter: {{kind: {kind}}}", _SESSION
            )
    assert not any(each["messages"]["pageInfo"]["hasPreviousPage"] for each in history.sessions)
    history.runs = await every(owner, "runs", "filter: {definitionKind: ROUTINE}", _RUN)
    for status in ("PENDING", "FAILED"):
        which = f'endpointId: "{workload.endpoint_id}", status: {status}'
        history.undelivered += await every(owner, "webhookDeliveries", which, "id status error")
    workload.actors.note_what_was_received()
    history.logged_errors = workload.cluster.logged_errors()
    for server in workload.cluster.servers:
        if not psutil.pid_exists(server.pid):
            history.errors["a server that exited by itself"] += 1


async def every(client, field, arguments, selection):
    document = f"""query($after: String) {{ {field}(first: 20, after: $after, {arguments}) {{
      nodes {{ {selection} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
    nodes, after = [], None
    while True:
        page = await client.query(document, after=after)
        nodes += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return nodes
        after = page["pageInfo"]["endCursor"]
