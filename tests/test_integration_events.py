import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from integrations.common.events import Event, Said, outline, run_input
from integrations.common.watching import Watch
from integrations.github.kinds import KINDS
from integrations.github.reading import is_bulk, read_event, shows_collaborator
from services.runs.queueing import MAX_INPUT_BYTES
from tests.support.github import REPOSITORY, USERS, commented

APP = {"appId": "4711", "slug": "ours"}
WORDS = """action sender repository issue comment pull_request check_run pull_requests commits pages
    id login type number title body ref full_name user access_token"""
KEYS = st.sampled_from(WORDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=15,
)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(KEYS, VALUES))
def test_a_payload_of_any_shape_is_read(payload):
    for kind in KINDS:
        event = read_event(kind, payload, APP)
        shows_collaborator(event)
        assert b"access_token" not in msgspec.json.encode(run_input("GITHUB", "", event, is_bulk))


def test_an_input_is_bounded_and_keeps_the_shallow_ids():
    long = "\x01😀" * 100_000
    payload = {"deep": {str(n): {"text": long} for n in range(500)}, "last": {"id": 7}}
    payload = {"last": payload.pop("last"), **payload, "id": 1, "client_secret": "x"}
    files, history = [{"name": long}] * 99, [Said(None, long)] * 99
    event = Event("", ["a"], long, None, None, files=files, history=history, payload=payload)
    assert len(msgspec.json.encode(run_input("GITHUB", "", event, is_bulk))) < MAX_INPUT_BYTES
    kept = outline(payload, is_bulk)
    assert (kept["id"], kept["last"], "client_secret" in kept) == (1, {"id": 7}, False)


def test_a_merge_is_a_closing_and_a_comment_on_a_pull_request_shares_its_thread():
    def closed(merged):
        pull = {"number": 5, "merged": merged}
        payload = {"action": "closed", "pull_request": pull, "repository": REPOSITORY}
        return read_event("pull_request", payload | {"sender": USERS["ada"]}, APP)

    def picks(name):
        return [Watch("", [name]).covers(closed(each), by_name=True) for each in (True, False)]

    assert picks("pull_request.merged") == [True, False]
    assert picks("pull_request.closed") == [True, True]
    assert closed(True).thread == read_event("issue_comment", commented("ada", ""), APP).thread


def test_an_authors_standing_says_nothing_of_another_sender():
    own = commented("ada", "", author_association="COLLABORATOR")
    assert shows_collaborator(read_event("issue_comment", own, APP))
    edited = own | {"action": "edited", "sender": USERS["stranger"]}
    assert not shows_collaborator(read_event("issue_comment", edited, APP))
