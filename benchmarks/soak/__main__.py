"""`make soak`. The servers, Postgres and Redis are real; the model, host and receiver are not.

Deliveries are pruned every five minutes, so a run of under 30 can fail for no fault.
"""

import argparse
import asyncio
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.chaos.cluster import open_cluster
from benchmarks.chaos.workload import Workload
from benchmarks.soak.load import keep_tidying, keep_visiting
from benchmarks.soak.measures import LEDGERS, grown, medians, sample
from benchmarks.tools import cpu_seconds

SERVERS = 2
VISITORS = 6
ROUTINES = 4
SAMPLE_SECONDS = 5
LEAST_A_MINUTE = 5  # of each kind of work


async def soak(folder, minutes):
    async with open_cluster(folder, SERVERS, ANTIPHON_EVENT_RETENTION_SECONDS="60") as cluster:
        workload = Workload(cluster, seed=0, pause_seconds=8, stall_seconds=3)
        await workload.prepare(VISITORS, ROUTINES)
        samples, totals, ends_at = [], Counter(), time.monotonic() + 60 * minutes
        async with asyncio.TaskGroup() as group:
            work = [keep_visiting(workload, number) for number in range(VISITORS)]
            work += [workload.keep_firing(number) for number in range(ROUTINES)]
            tasks = [*map(group.create_task, [*work, keep_tidying(workload, totals)])]
            while time.monotonic() < ends_at:
                await asyncio.sleep(SAMPLE_SECONDS)
                samples.append(await sample(cluster))
            for task in tasks:
                task.cancel()
        used = cpu_seconds([psutil.Process(server.pid) for server in cluster.servers])
        print(f"The servers took {used:.0f} s of CPU for", end=" ")
        print(", ".join(f"{count:,} {what}" for what, count in totals.items()))
        errors = workload.history.errors.keys() - {"no answer"}  # its clients are impatient
        problems = [f"clients met {error}" for error in errors] + cluster.logged_errors()
        problems += [
            f"too few {what}" for what, n in totals.items() if n < LEAST_A_MINUTE * minutes
        ]
        return samples, problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    with tempfile.TemporaryDirectory(prefix="antiphon-soak-") as folder:
        samples, problems = asyncio.run(soak(Path(folder), parser.parse_args().minutes))
    print(f"\n{'The median of each third':<36}{'first':>9}{'middle':>9}{'last':>9}")
    for name, thirds in medians(samples).items():
        if any(each[name] for each in samples):
            figures = "".join(f"{median:>9,.1f}" for median in thirds)
            print(f"{name:<36}{figures}{'  a ledger' * (name in LEDGERS)}")
    if problems := problems + [f"{name} grew" for name in grown(samples)]:
        raise SystemExit("\nFailed: " + "\n        ".join(problems))
    print("\nNothing grew but the ledgers.")


if __name__ == "__main__":
    main()
