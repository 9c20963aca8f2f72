"""Turn result lines into Markdown: python -m benchmarks.peers.report RESULTS.jsonl [...]"""

from __future__ import annotations

import json
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Result = dict[str, Any]

STREAMING = {
    "wall_s": "wall s",
    "lag_p50_ms": "token lag p50 ms",
    "lag_p99_ms": "token lag p99 ms",
    "cpu_us": "CPU µs/token",
    "rss_mb": "RSS MB",
}
READS = {"read_p50_ms": "p50 ms", "cpu_ms": "CPU ms/read"}
ROWS = {
    "throughput": {"turns_per_s": "turns/s", "cpu_ms": "CPU ms/turn"},
    "first_token": {"added_p50_ms": "added p50 ms", "added_p99_ms": "added p99 ms"},
    **{f"paced_{count}": STREAMING for count in (10, 50, 200, 500)},
    "fan_out": STREAMING,
    "history": READS,
    "listing": READS,
    "startup": {"start_s": "s", "idle_rss_mb": "idle RSS MB"},
}


def load(paths: list[Path]) -> list[Result]:
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def median(runs: list[Result], key: str) -> float | None:
    values = [run[key] for run in runs if key in run]
    return statistics.median(values) if values else None


def cell(runs: list[Result], key: str, base: float | None) -> str:
    failed = sum("failed" in run for run in runs)
    if (value := median(runs, key)) is None:
        return "failed" if failed else "n/a" if runs else ""
    ratio = f" ({number(value / base)}x)" if base else ""
    return number(value) + ratio + (f", {failed} failed" if failed else "")


def markdown(results: list[Result], order: Sequence[str] = ()) -> str:
    """Medians, each with its ratio to the first target's. Faults and failures follow as a list."""
    targets = list(dict.fromkeys([*order, *(result["target"] for result in results)]))
    rows = []
    for workload, labels in ROWS.items():
        runs = [
            [r for r in results if (r["target"], r["workload"]) == (target, workload)]
            for target in targets
        ]
        for key, label in labels.items() if any(runs) else ():
            base = median(runs[0], key)
            cells = [cell(runs[0], key, None), *(cell(other, key, base) for other in runs[1:])]
            rows.append([f"{workload}: {label}", *cells])
    table = [["", *targets], ["---", *["--:"] * len(targets)], *rows] if rows else []
    lines = ["| " + " | ".join(row) + " |" for row in table] + [""]
    for result in results:
        if "failed" in result or result["workload"] not in ROWS:
            rest = {k: v for k, v in result.items() if k not in ("target", "workload", "unscored")}
            lines.append(f"- {result['target']}, {result['workload']}: `{json.dumps(rest)}`")
    return "\n".join(lines).strip() + "\n"


if __name__ == "__main__":
    print(markdown(load([Path(name) for name in sys.argv[1:]])), end="")
