"""`searchMessages` finds what people type, in the sessions that they can see."""

import random

import pytest

from infra.words import parse_search, snippet_of, words_of
from services import housekeeping
from services.search import finding, indexing
from tests.support.client import eventually, refused
from tests.support.model_server import Call
from tests.support.team import add, colleague, remove

SEARCH = """query($query: String!, $filter: MessageSearchFilter, $first: Int, $after: String) {
  searchMessages(query: $query, filter: $filter, first: $first, after: $after) {
    nodes { message { id text } session { id }
      snippet { parts { text isMatch } cutBefore cutAfter } }
    pageInfo { hasNextPage endCursor } } }"""
TYPED = [
    ("Le CAFÉ de Łódź", "cafe lodz", ["CAFÉ", "Łódź"]),
    ("un the\u0301 noir", "Thé noir", ["the\u0301", "noir"]),
    ("Die Straße ist ﬁn", "STRASSE fin", ["Straße", "ﬁn"]),
    ("Привет, Ёжик", "ежик привет", ["Привет", "Ёжик"]),
    ("明天下午开会议论预算", "会议 预", ["会议", "预"]),
    ("東京タワーでiPhoneを買った", "ﾀﾜｰ iphoneを", ["タワー", "iPhoneを"]),
    ("ガイドを読む", "ｶﾞｲﾄﾞ", ["ガイド"]),
    ("서울에서 만나요", "서울", ["서울"]),
    ("ฉันชอบกินข้าว", "กิน", ["กิน"]),
    ("मुझे किताब चाहिए", "किताब", ["किताब"]),
    ("هذا كِتَاب جديد", "كتاب", ["كِتَاب"]),
    ("the migration plan", "plan migra", ["migra", "plan"]),
    ("red green blue", "“red green” -yellow", ["red green"]),
    ("<b>ann@example.org</b> 🎉", "ann@example.org 🎉", ["ann@example.org", "🎉"]),
    ("this AND that", "(this) & AND | !that:* '\\ %_", ["this", "AND", "that"]),
]
MISSES = ["migra plan", '"migra"', '"green red"', "red -blue", "-red", "议会", "%", "", "कताब"]


@pytest.fixture(params=["few sessions", "many"])
def _each_plan(request, monkeypatch):
    if request.param == "many":
        monkeypatch.setattr(finding, "FEW_SESSIONS", 0)
        monkeypatch.setattr(finding, "FEW_MESSAGES", 4)


async def search(server, client, query, first=None, after=None, **filter):
    await indexing.catch_up(server.db)
    return await client.query(SEARCH, query=query, first=first, after=after, filter=filter)


async def texts(server, client, query, **filter):
    found = await search(server, client, query, **filter)
    return [hit["message"]["text"] for hit in found["nodes"]]


def marked(hit):
    return [part["text"] for part in hit["snippet"]["parts"] if part["isMatch"]]


@pytest.mark.usefixtures("_each_plan")
async def test_what_people_type_is_found_in_any_script_and_paged_newest_first(server, owner):
    notes = [f"note {number}" for number in range(7)]
    session_id = await owner.import_session(*(text for text, _, _ in TYPED), *notes)
    for text, typed, matches in TYPED:
        (hit,) = (await search(server, owner, typed))["nodes"]
        assert (hit["session"]["id"], marked(hit)) == (session_id, matches)
        assert "".join(part["text"] for part in hit["snippet"]["parts"]) == text
    for typed in MISSES:
        assert await texts(server, owner, typed) == [], typed

    found, page = [], {"endCursor": None, "hasNextPage": True}
    while page["hasNextPage"]:
        answer = await search(server, owner, "note", 2, page["endCursor"])
        found += [hit["message"]["text"] for hit in answer["nodes"]]
        page = answer["pageInfo"]
        await owner.import_session("a newer note")
    assert found == notes[::-1]
    assert (await refused(search(server, owner, "x" * 501))).field == "query"
    assert (await refused(search(server, owner, "x", after="nonsense"))).field == "after"


@pytest.mark.usefixtures("_each_plan")
async def test_only_the_text_of_sessions_that_one_can_see_is_searched(server, owner, model, host):
    await host.register(owner, "look")
    model.script(["Looking.", Call("look", {"q": "needle"})], "Done.")
    shared = (await owner.ask("needle shared"))["sessionId"]
    archived = await owner.import_session("needle archived")
    await owner.update_session(archived, archived=True)
    model.script("needle run")
    await owner.run(await owner.run_routine(await owner.create_routine()))
    dee, guest = await colleague(server), await owner.guest()
    await guest.import_session("needle guest")
    await add(owner, shared, dee, "VIEW")

    assert await texts(server, owner, "needle") == ["needle shared"]
    everything = await texts(server, owner, "needle", includeArchived=True, includeRuns=True)
    assert everything == ["needle run", "needle archived", "needle shared"]
    assert await texts(server, owner, "needle", sessionId=archived) == ["needle archived"]
    assert await texts(server, guest, "needle", includeRuns=True) == ["needle guest"]
    assert await texts(server, guest, "needle", sessionId=shared) == []
    assert await texts(server, dee, "needle", includeArchived=True) == ["needle shared"]
    await remove(owner, shared, dee)
    assert await texts(server, dee, "needle") == []

    await server.sql("UPDATE sessions SET kind = 'CHILD' WHERE id = $1", shared)
    await server.sql("UPDATE participants SET kind = 'CHILD' WHERE session_id = $1", shared)
    assert await texts(server, owner, "needle") == []
    assert await texts(server, owner, "needle", includeSubAgents=True) == ["needle shared"]


async def test_the_index_follows_changes_and_goes_with_its_session(server, owner):
    session_id = await owner.import_session("first draft", "second draft")

    async def found_unaided():
        return (await owner.query(SEARCH, query="draft"))["nodes"]

    assert len(await eventually(found_unaided)) == 2
    parts = [{"type": "reasoning", "text": "draft"}, {"type": "text", "text": "final"}]
    await server.sql("UPDATE messages SET parts = $1 WHERE position = 0", parts)
    await server.sql("UPDATE messages SET removed_at = now() WHERE position = 1")
    assert await texts(server, owner, "draft") == []
    assert await texts(server, owner, "final") == ["final"]
    await owner.delete_session(session_id)
    assert await texts(server, owner, "final") == []
    await housekeeping.purge_deleted_sessions(server.db)
    assert await server.sql("SELECT FROM message_words UNION SELECT FROM unindexed_messages") == []


async def test_a_message_with_more_words_than_a_tsvector_holds_is_found(server, owner, monkeypatch):
    monkeypatch.setattr(finding, "FEW_MESSAGES", 0)
    text = "x" * 3000 + " " + " ".join(f"ж{number}" for number in range(135_000)) + " the end"
    await owner.import_session(text)
    (hit,) = (await search(server, owner, 'ж7 "ж134999 the" ' + "x" * 200))["nodes"]
    assert hit["message"]["text"] == text
    (hit,) = (await search(server, owner, '"the end"'))["nodes"]
    assert marked(hit) == ["the end"]
    assert (hit["snippet"]["cutBefore"], hit["snippet"]["cutAfter"]) == (True, False)
    assert await texts(server, owner, "absent") == []


def test_any_text_finds_itself_and_its_terms_are_safe_to_quote():
    chance = random.Random(1)
    alphabet = "aZé\u0301ßİ 　\n'\\%_:*&.-会議カ゛ｶﾞ한ก्่क½™🎉\u200d\ufe0f\uff07\uff02\xb4㍿"
    for _ in range(1000):
        text = "".join(chance.choices(alphabet, k=chance.randint(1, 12)))
        (words,), parsed = words_of([text]), parse_search(f'"{text}"')
        assert not set(words) & set("'\\%_")
        assert len(parsed.wanted) == bool(words)
        for phrase in parsed.wanted:
            assert phrase.needle in words
            assert {word for word, _ in phrase.terms} <= set(words.split())
            parts = snippet_of(text, parsed).parts
            assert "".join(part for part, _ in parts) == text
            assert any(is_match for _, is_match in parts)
