"""Measure agent servers side by side: a JSON line per target and workload, then a table."""

from __future__ import annotations

import argparse
import asyncio
import importlib
import json
import os
import resource
import signal
import sys
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.peers import report, stores
from benchmarks.peers.faults import FAULTS
from benchmarks.peers.rig import DATABASE, Figures, Rig, describe
from benchmarks.peers.targets import Setup, Unsupported
from benchmarks.peers.workloads import WORKLOADS, Workload

EVERYTHING = WORKLOADS | FAULTS
TARGETS = sorted(path.stem for path in (stores.HERE / "targets").glob("[a-z]*.py"))
ATTEMPT_LIMIT_S = 300
OURS = ["antiphon", "antiphon_ws"]
# The table in docs/performance.md: each workload, with the best peer on Postgres at it.
PUBLISHED = {
    "throughput": [*OURS, "agno"],
    "first_token": [*OURS, "agno"],
    "paced_200": [*OURS, "agno"],
    "paced_500": [*OURS, "agno"],
    "fan_out": [*OURS, "agno_background"],
    "history": ["antiphon", "aegra"],
    "listing": ["antiphon", "aegra"],
    "startup": ["antiphon", "agno"],
}


def parse_args() -> argparse.Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "agent-bench"
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("targets", nargs="+", choices=[*TARGETS, "published"], help="ratios are to the first")
    add("--only", nargs="+", choices=list(EVERYTHING), default=list(WORKLOADS))
    add("--faults", dest="only", action="store_const", const=list(FAULTS), help="run the faults")
    add("--repeat", type=int, default=1, help="rounds; the table shows medians")
    add("--out", type=Path, help="write OUT.jsonl (appended to) and OUT.md")
    add("--limit", type=float, default=20, help="scales the time given to each workload")
    add("--port", type=int, default=21000, help="the first of four consecutive ports")
    add("--cache", type=Path, default=cache, help="holds the peers' venvs and the server logs")
    return parser.parse_args()


def schedule(targets: list[str], workloads: list[str]) -> list[tuple[str, str]]:
    """One round. Targets take turns, so that a busy spell does not fall on one alone."""
    return [
        (workload, name)
        for workload in workloads
        for target in targets
        for name in (PUBLISHED.get(workload, []) if target == "published" else [target])
    ]


def rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return round(value, 3) if isinstance(value, float) else value


async def measure(
    name: str, workload: Workload, around: stores.Stores, args: argparse.Namespace
) -> Figures:
    cache = args.cache.resolve()
    setup = Setup(
        port=args.port + 1,
        model_url=around.model_url,
        postgres_url=f"{around.postgres_url}/{DATABASE}",
        redis_url=around.redis_url,
        cache=cache,
        workdir=cache / "run" / f"{name}-{args.port}",
    )
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with aiohttp.ClientSession(connector=connector) as http:
        target = importlib.import_module(f"benchmarks.peers.targets.{name}").TARGET(setup, http)
        rig = Rig(target, around, args.limit)
        try:
            await rig.prepare()
            async with asyncio.timeout(ATTEMPT_LIMIT_S):
                return await workload(rig)
        except Unsupported as error:
            return {"skipped": str(error)}
        except Exception as error:
            return {"failed": describe([error])}
        finally:
            rig.wipe()


def main() -> int:
    args = parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as on Ctrl-C
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(16384, most) if most > 0 else 16384, most))
    turns = schedule(args.targets, args.only)
    order = [name for _, name in turns]
    results: list[Figures] = []
    with stores.running(args.port) as around:
        for workload, name in turns * args.repeat:
            figures = uvloop.run(measure(name, EVERYTHING[workload], around, args))
            results.append({"target": name, "workload": workload, **figures})
            print(line := json.dumps(rounded(results[-1])), flush=True)
            if args.out:
                with Path(f"{args.out}.jsonl").open("a") as file:
                    print(line, file=file)
    if args.out:
        results = report.load([Path(f"{args.out}.jsonl")])
        Path(f"{args.out}.md").write_text(report.markdown(results, order))
    print(report.markdown(results, order), file=sys.stderr)
    return int(any("failed" in result for result in results))
