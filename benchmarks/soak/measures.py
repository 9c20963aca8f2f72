"""What is sampled, and when it counts as having grown."""

import asyncio
import re
import statistics

import psutil
from redis.asyncio import Redis

# A row for each model call or run, or their sums by time. Reports and dashboards read these.
LEDGERS = {f"rows of {t}" for t in ("usage", "usage_days", "runs", "run_facts", "run_totals")}
# By a name's first word: the share by which a median may rise, and an amount on top.
_ALLOWED = {"RSS": (0.02, 0), "rows": (0.25, 20), "": (0.1, 4)}

_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"
_BACKENDS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"


async def sample(cluster):
    found = {}
    for number, server in enumerate(cluster.servers, 1):
        process, owner = psutil.Process(server.pid), server.owner
        async with owner.http.get(f"{owner.url}/metrics", headers=owner.headers) as response:
            tasks = re.search(r"^antiphon_tasks\S* (\S+)", await response.text(), re.MULTILINE)
        found |= {
            f"RSS of server {number}, MB": process.memory_info().rss / 2**20,
            f"descriptors of server {number}": process.num_fds(),
            f"threads of server {number}": process.num_threads(),
            f"children of server {number}": len(process.children()),
            f"tasks of server {number}": float(tasks[1]),
        }
    ((found["Postgres connections"],),) = await cluster.sql(_BACKENDS)
    async with Redis.from_url(cluster.redis.url) as redis:
        found["Redis connections"] = len(await redis.client_list())
        found["Redis keys"] = await redis.dbsize()
    found["stored files"] = await asyncio.to_thread(_count_files, cluster.servers[0].log.parent)
    tables = [name for (name,) in await cluster.sql(_TABLES)]
    counts = ", ".join(f'(SELECT count(*) FROM "{table}")' for table in tables)
    (rows,) = await cluster.sql(f"SELECT {counts}")
    return found | {f"rows of {table}": n for table, n in zip(tables, rows, strict=True)}


def _count_files(folder):
    return len(list(folder.rglob("fil_*")))


def medians(samples):
    """Of each third of the run. The first is for warming up."""
    size = len(samples) // 3
    thirds = samples[:size], samples[size : 2 * size], samples[2 * size :]
    return {
        name: [statistics.median(each[name] for each in third) for third in thirds]
        for name in samples[0]
    }


def grown(samples):
    """What rises steadily from nothing is two thirds higher in the last third than before it."""

    def limit(name, before):
        share, amount = _ALLOWED.get(name.split()[0], _ALLOWED[""])
        return before * (1 + share) + amount

    return [
        name
        for name, (_, middle, last) in medians(samples).items()
        if name not in LEDGERS and last > limit(name, middle)
    ]
