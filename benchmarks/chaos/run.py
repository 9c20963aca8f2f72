"""One run: the work and the faults together, then calm."""

import asyncio
from dataclasses import dataclass

from benchmarks.chaos.cluster import open_cluster
from benchmarks.chaos.ending import settle
from benchmarks.chaos.faults import OF_SERVERS, OF_STORES, Faults
from benchmarks.chaos.workload import Workload
from tests.support.servers import Process

SERVERS = 3
CALM_SECONDS = 120  # for all to finish, once nothing is broken


@dataclass(frozen=True)
class Plan:
    """A pause or a gap is a mean. An outage or a stall is the longest."""

    seed: int
    seconds: float = 600
    people: int = 160
    routines: int = 40
    pause_seconds: float = 15
    stall_seconds: float = 45
    of_servers: tuple[str, ...] = OF_SERVERS
    of_stores: tuple[str, ...] = OF_STORES
    server_gap_seconds: float = 4
    store_gap_seconds: float = 12
    outage_seconds: float = 8
    hurry: bool = False


async def run(plan, folder, kind=Process):
    """Returns the history. The servers' logs are left in `folder`."""
    async with open_cluster(folder, SERVERS, kind) as cluster:
        workload = Workload(
            cluster, plan.seed, pause_seconds=plan.pause_seconds, stall_seconds=plan.stall_seconds
        )
        await workload.prepare(plan.people, plan.routines)
        await _work_through_faults(plan, workload)
        await settle(workload, CALM_SECONDS, hurry=plan.hurry)
    return workload.history


async def _work_through_faults(plan, workload):
    async with asyncio.TaskGroup() as group:
        tasks = []

        def spawn(work, name):
            tasks.append(group.create_task(work, name=name))
            return tasks[-1]

        for number in range(plan.people):
            spawn(workload.talk(number), f"person{number}")
        for number in range(plan.routines):
            spawn(workload.keep_firing(number), f"routine{number}")
        faults = Faults(workload, spawn, plan.outage_seconds)
        until = asyncio.get_running_loop().time() + plan.seconds
        lanes = [
            spawn(faults.inflict(plan.of_servers, until, plan.server_gap_seconds), "server faults"),
            spawn(faults.inflict(plan.of_stores, until, plan.store_gap_seconds), "store faults"),
        ]
        await asyncio.wait(lanes, timeout=plan.seconds + 2 * CALM_SECONDS)
        workload.ending.set()
        _, waiting = await asyncio.wait(tasks, timeout=CALM_SECONDS + plan.stall_seconds)
        for task in waiting:
            workload.history.unfinished.append(task.get_name())
            task.cancel()
