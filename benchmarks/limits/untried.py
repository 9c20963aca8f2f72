"""The limits that docs/limits.md states and that have no trial."""

from benchmarks.limits.cases import Stated
from benchmarks.limits.replies import CUT, FAILS, most_of
from engine import attachments
from engine.providers import search
from infra.extraction import pictures
from integrations.common import events, installations
from integrations.github import api as github_api
from integrations.slack import links, mirroring
from integrations.slack import web as slack_api
from services import issuers
from services.architect import drafting
from services.files import links as file_links
from services.files import produced
from services.records import tools
from services.setup_requests import asking
from services.tools import built_in, sandbox, web

LEFT_OUT = "left out"
_MADE = "The [files that tools make](sandbox.md) in a conversation"
_PICTURES = "The [pictures](attachments.md) that a model sees"
_COPY = "Its copy of one picture"
_EVENT = "The text of an event from Slack or GitHub"
# fmt: off
LIMITS = [Stated(*row) for row in [
    # A trial would take a day. tests/test_oidc.py moves the clock instead.
    ("A stream under an OIDC issuer's JWT", issuers.MAX_STREAM_SECONDS, "seconds", "TOKEN_EXPIRED"),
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
