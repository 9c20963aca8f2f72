"""The limits that docs/limits.md states and that have no trial."""

from benchmarks.limits.cases import INVALID, OVER, Stated
from benchmarks.limits.replies import CUT, FAILS, most_of
from engine import attachments
from engine.providers import search
from infra.extraction import pictures
from integrations.common import events, installations
from integrations.github import api as github_api
from integrations.slack import links, mirroring
from integrations.slack import web as slack_api
from server import execution
from services import filters, issuers, recaps, webhooks
from services.activity import series
from services.architect import drafting
from services.deliveries import endpoints
from services.files import links as file_links
from services.files import produced
from services.inbox import reading
from services.mcp import offering
from services.records import rules, tools, values
from services.runs import queueing, starting
from services.search import indexing
from services.setup_requests import asking
from services.tools import built_in, grants, sandbox, web
from services.turns import children
from subscriptions import watcher

LEFT_OUT, NEW_SESSION = "left out", "a new session"
_MADE = "The [files that tools make](sandbox.md) in a conversation"
_PICTURES = "The [pictures](attachments.md) that a model sees"
_COPY = "Its copy of one picture"
_BEHIND = "A subscriber's backlog"
_EVENT = "The text of an event from Slack or GitHub"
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
    ("`notify`'s title", most_of(built_in.NOTIFY, "title"), "characters", FAILS),
    ("`notify`'s body", most_of(built_in.NOTIFY, "body"), "characters", FAILS),
    ("`search_web`'s query", most_of(web.SEARCH_WEB, "query"), "characters", FAILS),
    ("A search service's answer", search.MAX_ANSWER_BYTES, "bytes", FAILS),
    ("`generate_image`'s prompt", most_of(web.GENERATE_IMAGE, "prompt"), "characters", FAILS),
    ("A call of a records tool", tools.MAX_AT_ONCE, "records", FAILS),
    ("`request_setup`", asking.MAX_ITEMS, "items", FAILS),
    ("The [architect](architect.md)'s draft", drafting.MAX_SAMPLES, "sample records", FAILS),
    ("A command in the sandbox", sandbox.MAX_SHARED, "shared files", FAILS),
    (_MADE, produced.MAX_PRODUCED_FILES, "files", "not shared"),
    (_MADE, produced.MAX_PRODUCED_BYTES, "bytes", "not shared"),
    ("The files that a tool is shown", file_links.MAX_LISTED, "files", "the oldest are left out"),
    (_PICTURES, attachments.MAX_PICTURES, "pictures", "the older half become notes"),
    (_PICTURES, attachments.MAX_PICTURE_BYTES, "bytes", "the older half become notes"),
    (_COPY, pictures.MAX_SIDE, "pixels a side", "shrunk"),
    (_COPY, pictures.MAX_BYTES, "bytes", "shrunk"),
    ("A recording, for the [local Whisper](voice.md)", 30, "minutes", "not transcribed"),
    (_EVENT, events.MAX_TEXT_BYTES, "bytes", CUT),
    ("An installation's list of places", installations.MAX_PLACES, "places", LEFT_OUT),
    ("An answer from GitHub's API", github_api.MAX_ANSWER_BYTES, "bytes", FAILS),
    ("An answer from Slack's API", slack_api.MAX_ANSWER_BYTES, "bytes", FAILS),
    ("An answer that is posted to Slack", mirroring.MAX_PARTS, "messages", CUT),
    ("Another bot in Slack", links.MAX_BOT_DEPTH, "firings in a row", "not heard"),
]]
# fmt: on
