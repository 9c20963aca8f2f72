"""Runs as CSV."""

import csv
import io
from datetime import timedelta

import aiohttp
import pytest

from models.base import now
from models.tokens import Usage
from models.turns import Failure
from server.gate import Gate
from services.activity import exporting
from services.errors import Code, Refusal
from tests.support.activity import outsiders, run_maker, store_runs, workspace_key


def download(client, params):
    return client.http.get(f"{client.url}/exports/runs.csv", params=params, headers=client.headers)


async def exported(client, **params):
    async with download(client, params) as response:
        assert (response.status, response.content_type) == (200, "text/csv")
        text = (await response.read()).decode()
    assert text.startswith('\ufeff"id",')
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


async def test_an_export_has_the_runs_that_the_list_has(server, owner, monkeypatch):
    monkeypatch.setattr(exporting, "PAGE_SIZE", 4)
    make, at = await run_maker(server), now()
    ids = [await owner.create_routine(), await owner.create_routine(), await owner.create_agent()]
    runs = [
        make(
            ids[n % 3],
            status=("COMPLETED", "CANCELLED")[n % 2],
            source=("MANUAL", "TRIGGER")[n % 5 == 0],
            created_at=at - timedelta(days=n // 9),
        )
        for n in range(36)
    ]
    await store_runs(server.db, runs)
    listing = "query($f: RunFilter!) { runs(filter: $f, first: 100) { nodes { id } } }"
    backend = await workspace_key(server)
    for filter in (
        {"definitionKind": "ROUTINE"},
        {"definitionId": ids[2], "status": "CANCELLED"},
        {"definitionKind": "ROUTINE", "source": "TRIGGER"},
        {"definitionId": ids[0], "since": runs[20].created_at.isoformat(), "until": at.isoformat()},
    ):
        listed = [run["id"] for run in (await owner.query(listing, f=filter))["nodes"]]
        assert [row["id"] for row in await exported(backend, **filter)] == listed != []
    for outsider in await outsiders(server):
        assert await exported(outsider, definitionId=ids[0]) == []
        assert await exported(outsider, definitionKind="AGENT") == []


async def test_a_spreadsheet_reads_every_cell_as_text(server, owner):
    make, routine_id = await run_maker(server), await owner.create_routine("=1+1")
    formulas, plain = ["=1", "+1", "-1", "@A1", "\t=1", "\r\n =1"], ['é, "so"\n=1', "a;=1"]
    usage = Usage(7, 3, cost_usd=0.25)
    runs = [
        make(routine_id, status="FAILED", error=Failure("A", message, False), usage=usage)
        for message in formulas + plain
    ]
    await store_runs(server.db, runs)
    rows = (await exported(owner, definitionId=routine_id))[::-1]
    assert [row["errorMessage"] for row in rows] == [f"'{text}" for text in formulas] + plain
    assert rows[0] == rows[0] | {
        "definitionName": "'=1+1",
        "createdAt": runs[0].created_at.isoformat(),
        "startedAt": "",
        "inputTokens": "7",
        "costUsd": "0.25",
    }


async def test_a_bad_request_gets_a_status_and_names_its_field(owner):
    kind = ("definitionKind", "ROUTINE")
    for params, field in (
        ([], "definitionId"),
        ([kind, kind], "definitionKind"),
        ([("definitionId", "a\0")], "definitionId"),
        ([kind, ("status", "DONE")], "status"),
        ([kind, ("since", "2026-01-01")], "since"),
        ([kind, ("key", "x")], "key"),
    ):
        async with download(owner, params) as response:
            (error,) = (await response.json(content_type=None))["errors"]
            assert (response.status, error["extensions"]["field"]) == (400, field)
    async with download(owner.using(key="wrong"), [kind]) as response:
        assert response.status == 401


async def test_an_export_whose_key_ends_is_broken_off(server, owner, monkeypatch):
    make, routine_id = await run_maker(server), await owner.create_routine()
    await store_runs(server.db, [make(routine_id) for _ in range(3)])
    identify = Gate.identify

    async def revoked(*_):
        raise Refusal(Code.UNAUTHENTICATED, "Revoked.")

    async def only_once(*arguments):
        monkeypatch.setattr(Gate, "identify", revoked)
        return await identify(*arguments)

    monkeypatch.setattr(Gate, "identify", only_once)
    monkeypatch.setattr(exporting, "PAGE_SIZE", 1)
    with pytest.raises(aiohttp.ClientPayloadError):
        await exported(owner, definitionId=routine_id)
