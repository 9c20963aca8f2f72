"""`make chaos`. The servers, Postgres and Redis are real; the model, host and receiver are not.

A seed fixes the order of the faults and each person's script, but not how they interleave.
"""

import argparse
import asyncio
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import msgspec

from benchmarks.chaos.checks import CHECKS, shortfalls, violations, work_done
from benchmarks.chaos.run import Plan, run

SHOWN = 10


def report(history, plan):
    """Prints it all, and says whether the run passed."""
    failures = Counter(turn["error"]["code"] for turn in history.turns if turn["error"])
    repeats = len(history.received) - len(dict(history.received))
    for title, counts in {
        "Faults": dict(sorted(history.faults.items())),
        "Work": work_done(history) | {"webhooks repeated, with the same id": repeats},
        "Errors that clients retried after": history.errors,
        "Failed turns": failures,
    }.items():
        print(f"\n{title}", *(f"{n:>9,}  {what}" for what, n in counts.items()), sep="\n")
    minutes, found = plan.seconds / 60, violations(history)
    results = {check.__name__: found.get(check.__name__, []) for check in CHECKS}
    results["enough_happened"] = shortfalls(
        history, plan.of_servers + plan.of_stores, int(1 + minutes / 5), int(1 + minutes)
    )
    print("\nChecks")
    for name, problems in results.items():
        print(f"{f'{len(problems)} FAILED' if problems else 'ok':>9}  {name.replace('_', ' ')}")
        for problem in problems[:SHOWN]:
            print(f"             {problem}")
    return not any(results.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--seconds", type=float, default=Plan.seconds, help="of faults")
    parser.add_argument("--people", type=int, default=Plan.people)
    parser.add_argument("--routines", type=int, default=Plan.routines)
    parser.add_argument(
        "--pause-seconds", type=float, default=Plan.pause_seconds, help="between a person's turns"
    )
    plan = Plan(**vars(parser.parse_args()))
    folder = Path(tempfile.mkdtemp(prefix="antiphon-chaos-"))
    print(f"Seed {plan.seed}: {plan.people} people and {plan.routines} routines", end=" ")
    print(f"for {plan.seconds:g} s. The servers log to {folder}.", flush=True)
    history = asyncio.run(run(plan, folder))
    if not report(history, plan):
        (folder / "history.json").write_bytes(msgspec.json.encode(history))
        raise SystemExit(f"\nFailed. The logs and the history are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
