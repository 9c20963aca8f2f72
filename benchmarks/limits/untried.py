"""The limits that docs/limits.md states and that have no trial."""

from benchmarks.limits.cases import INVALID, OVER, Stated
from benchmarks.limits.replies import CUT, FAILS
from server import execution
from services import filters, issuers, recaps, webhooks
from services.activity import series
from services.deliveries import endpoints
from services.inbox import reading
from services.mcp import offering
from services.records import rules, values
from services.runs import queueing, starting
from services.search import indexing
from services.tools import grants
from services.turns import children
from subscriptions import watcher

LEFT_OUT, NEW_SESSION = "left out", "a new session"
_BEHIND = "A subscriber's backlog"
_RECAP = "What a [recap](presence-and-recaps.md) reads"
# fmt: off
LIMITS = [Stated(*row) for row in [
    ("An operation, while it runs", execution.MAX_STEPS, "steps through fields and lists", OVER),
    ("`activitySeries`", series.MAX_POINTS, "points", OVER),
    (_BEHIND, watcher.MAX_WAITING_EVENTS, "events", "TOO_SLOW"),
    (_BEHIND, watcher.MAX_WAITING_BYTES, "bytes", "TOO_SLOW"),
    ("A stream under an OIDC issuer's JWT", issuers.MAX_STREAM_SECONDS, "seconds", "TOKEN_EXPIRED"),
    ("An [unread count](inbox.md)", reading.MAX_COUNT, "", "it stops there"),
    ("What [search](search-and-export.md) covers of a message", indexing.MAX_INDEXED_CHARACTERS,
     "characters", LEFT_OUT),
    (_RECAP, recaps.MAX_MESSAGES, "messages", "the oldest are left out"),
    (_RECAP, recaps.MAX_INPUT_BYTES, "bytes", "the oldest are left out"),
    ("A [record](records.md)'s number", values.MAX_NUMBER, "either side of 0", INVALID),
    ("A text that a record filter's `CONTAINS` seeks", rules.MAX_PART_CHARACTERS, "characters",
     INVALID),
    ("A [chain of runs](record-triggers.md)", queueing.MAX_DEPTH, "runs", "SKIPPED"),
    ("A [continued session](routines.md#continuing-a-conversation)", starting.MAX_RUNS_A_SESSION,
     "runs", NEW_SESSION),
    ("The value at a `continuationKey`", filters.MAX_KEY_CHARACTERS, "characters", NEW_SESSION),
    ("A trigger's `lastCall`", webhooks.MAX_KEPT_BYTES, "bytes", CUT),
    ("An [outgoing webhook](webhooks.md)", endpoints.MAX_SIGNATURES, "signatures",
     "the oldest secret ends"),
    ("A step", grants.MAX_OFFERED, "tools on offer", LEFT_OUT),
    ("A session", children.MAX_OPEN_REPORTS, "sub-agents' reports that are due", FAILS),
    ("An MCP server's schemas and descriptions", offering.MAX_LISTING_BYTES, "bytes",
     "later tools are left out"),
    # It needs the `whisper` extra and a model, and more memory than the cap allows.
    ("A recording, for the [local Whisper](voice.md)", 30, "minutes", "not transcribed"),
]]
# fmt: on
