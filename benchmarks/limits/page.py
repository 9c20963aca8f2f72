"""The table of limits, and docs/limits.md, which is written from it."""

from collections import defaultdict
from pathlib import Path

from benchmarks.limits import (
    automation,
    built_ins,
    counts,
    fields,
    files,
    held_files,
    installations,
    offers,
    reading,
    replies,
    requests,
    serving,
    untried,
)
from benchmarks.limits.cases import KB, MB, OVER

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
START, END = "<!-- Written by `make limits ARGS=--page`. -->\n", "<!-- The end of that. -->\n"
_HEADING = "| What | At most | Past it |\n| --- | --- | --- |\n"
SECTIONS = {
    "Requests": [*requests.LIMITS, *serving.LIMITS],
    "Other routes": requests.ROUTES,
    "Counts": counts.LIMITS,
    "Unread counts, search and recaps": reading.LIMITS,
    "Records, triggers and webhooks": automation.LIMITS,
    "Files": files.LIMITS,
    "Models, tools and other servers": [*replies.LIMITS, *offers.LIMITS],
    "Built-in tools": built_ins.LIMITS,
    "A conversation's files": held_files.LIMITS,
    "Slack and GitHub": installations.LIMITS,
}
LIMITS = [*fields.LIMITS, *(each for section in SECTIONS.values() for each in section)]


def _figure(limit):
    for size, name in ((MB, "MB"), (KB, "KB")):
        if limit.unit == "bytes" and limit.most % size == 0:
            return f"{limit.most // size} {name}"
    return f"{limit.most:,} {limit.unit}".rstrip()


def _rows(limits):
    """Those of one thing that end alike share a row."""
    figures = defaultdict(list)
    for limit in limits:
        figures[limit.what, limit.past].append(_figure(limit))
    for (what, past), each in figures.items():
        outcome = f"`{past}`" if past.replace("_", "").isalpha() and past.isupper() else past
        outcome = "" if past == OVER else outcome[0].upper() + outcome[1:]
        yield f"| {what} | {'; '.join(each)} | {outcome} |\n".replace("|  |", "| |")


def written():
    """The page as it should be."""
    sections = SECTIONS | {"Not tried by `make limits`": untried.LIMITS}
    tables = [
        f"\n## {title}\n\n{_HEADING}{''.join(_rows(each))}" for title, each in sections.items()
    ]
    before, _, rest = PAGE.read_text().partition(START)
    return f"{before}{START}{''.join(tables)}\n{END}{rest.partition(END)[2]}"
