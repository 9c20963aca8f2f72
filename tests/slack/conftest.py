"""A stand-in for Slack, and a way to know that all it sent has been dealt with."""

import pytest

from tests.support.client import eventually
from tests.support.slack import Slack

AT_REST = """SELECT NOT EXISTS (
  SELECT FROM integration_events WHERE body IS NOT NULL
  UNION ALL SELECT FROM runs WHERE status = 'QUEUED' AND ended_at IS NULL
  UNION ALL SELECT FROM thread_replies WHERE text IS NOT NULL
  UNION ALL SELECT FROM turns WHERE outcome IS NULL
  UNION ALL SELECT FROM turns JOIN thread_links l ON l.id = link_id WHERE first_seq > told_seq
  UNION ALL SELECT FROM thread_posts)"""
TAKEN = "SELECT NOT EXISTS (SELECT FROM integration_events WHERE body IS NOT NULL)"


@pytest.fixture
async def slack(http, monkeypatch):
    for limit in ("lookups.PATIENCE_SECONDS", "web.CALL_SECONDS", "outbox.ATTEMPT_SECONDS"):
        monkeypatch.setattr(f"integrations.slack.{limit}", 60)  # for a slow machine
    async with Slack(http) as stand_in:
        yield stand_in
        assert stand_in.too_soon == []
        assert not any(each.get("pings") for said in stand_in.messages.values() for each in said)


@pytest.fixture
def settled(server):
    return lambda query=AT_REST: eventually(lambda: server.db.runner.fetchval(query))
