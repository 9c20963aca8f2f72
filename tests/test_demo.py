"""`antiphon demo`, and the guide that draws its data."""

import asyncio
import signal
from datetime import timedelta

from cli.demo import RUNS
from models.base import now
from tests.support.servers import ANTIPHON, OWNER_KEY, Process, bare_environment
from tests.test_docs import ROOT, operations


async def demo(folder, *arguments, **environment):
    process = await asyncio.create_subprocess_exec(
        ANTIPHON,
        "demo",
        *arguments,
        cwd=folder,
        env=bare_environment(**environment),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    return (await process.communicate())[0].decode(), process.returncode


async def test_the_samples_get_a_folder_of_their_own_and_fill_the_guides_dashboard(
    tmp_path, http, server, database_url
):
    said, status = await demo(tmp_path, ANTIPHON_DATABASE_URL=database_url)
    assert status == 0, said
    assert "env -u ANTIPHON_DATABASE_URL" in said and "serve --data-dir .antiphon-demo" in said
    assert await server.sql("SELECT count(*) FROM definitions") == [(0,)]
    for folder, reason in ((".antiphon-demo", "not empty"), ("mine", "your own data")):
        said, status = await demo(tmp_path, folder, ANTIPHON_DATA_DIR="mine")
        assert (status, reason in said) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == [".antiphon-demo"]

    settings = {"ANTIPHON_BOOTSTRAP_KEY": OWNER_KEY}
    served = await Process(http, tmp_path, settings, ("--data-dir", ".antiphon-demo")).start()
    try:
        client, since = served.owner, (now() - timedelta(days=190)).isoformat()
        *queries, subscription = operations(ROOT / "docs" / "dashboards.md")
        summaries, days, points, failures, page = [
            await client.query(query, since=since) for query in queries
        ]
        assert all(each["definition"]["name"].startswith("Sample: ") for each in summaries)
        assert len({row["day"] for row in days}) > 180
        assert sum(point["runCount"] for point in points) == RUNS
        assert sum(group["count"] for group in failures) == sum(p["failedCount"] for p in points)
        assert page["pageInfo"]["hasNextPage"]
        routines = await client.query("{ routines { nodes { active } } }")
        assert {routine["active"] for routine in routines["nodes"]} == {False}
        async with client.subscribe(subscription) as stream:
            assert not any((await stream.next()).values())
    finally:
        await served.end(signal.SIGTERM)
