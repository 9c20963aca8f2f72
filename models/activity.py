"""Totals of runs by the time they were queued, which triggers on `runs` keep exact.

A writer deletes the rows of a slot that nobody else holds, and inserts their sum with its change.
So it never waits, and cannot deadlock. A slot may then have several rows, which readers add up.
"""

from datetime import timedelta
from enum import StrEnum

from sqlalchemy import BigInteger, Column, Index, LargeBinary, Numeric, Table, Text
from sqlmodel import SQLModel

from models.base import ID, INSTANT

QUARTER = timedelta(minutes=15)


class Dimension(StrEnum):
    DEFINITION = "DEFINITION"
    MODEL = "MODEL"
    SOURCE = "SOURCE"
    STATUS = "STATUS"

    @property
    def slot(self) -> timedelta:
        """Every zone's offset is whole quarter-hours. Definitions are too many to cut so fine."""
        return timedelta(days=1) if self is Dimension.DEFINITION else QUARTER


# `durations` is a histogram written as one long number, so that `sum` merges histograms.
# The nth group of digits from the right counts the runs that took about BIN_RATIO ** n ms.
BIN_DIGITS = 8
BIN_RATIO = 1.1

_COUNTS = ("run_count", "completed_count", "failed_count", "unpriced_count")
_WHOLE = (*_COUNTS, "input_tokens", "output_tokens")
MEASURES = (*_WHOLE, "cost_usd", "durations")  # what `measure_run` gives for one run

run_totals = Table(
    "run_totals",
    SQLModel.metadata,
    Column("workspace_id", ID, nullable=False),
    Column("dimension", ID, nullable=False),
    Column("starts_at", INSTANT, nullable=False),
    Column("key", ID, nullable=False),  # empty for no model
    Column("definition_kind", Text, nullable=False),
    *(Column(name, BigInteger if name in _WHOLE else Numeric, nullable=False) for name in MEASURES),
    Index(
        "run_totals_by_time",
        "workspace_id",
        "dimension",
        "starts_at",
        "key",
        postgresql_include=["run_count", "failed_count"],
    ),
)

# What a series needs of each run, kept by triggers. `pack_run` writes it big-endian, or null for a
# SKIPPED run. By offset: 0, quarter-hours since 1970 (int4); 4, the duration's bin plus one, or
# zero (int2); 6, "C" or "F" if COMPLETED or FAILED; 7, "U" if unpriced; 8 and 16, input and output
# tokens (int8); 24, cost (float8).
FACT_BYTES = 32

run_facts = Table(
    "run_facts",
    SQLModel.metadata,
    Column("run_id", ID, primary_key=True),
    Column("definition_id", ID, nullable=False),
    Column("created_at", INSTANT, nullable=False),
    Column("facts", LargeBinary),
    Index("run_facts_by_definition", "definition_id", "created_at", postgresql_include=["facts"]),
)
