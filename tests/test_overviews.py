"""`Session.overview` shows what a session holds, in a fixed number of statements."""

from tests.support.client import eventually
from tests.test_browser_tools import use_every_kind_of_tool
from tests.test_query_counts import counted  # noqa: F401
from tests.test_transcripts import post

OVERVIEWS = """{ sessions { nodes { overview {
  firstMessagePreview artifacts { nodes { revision } } files { nodes { name } }
  openRequests { __typename } } } } }"""


async def test_a_list_of_overviews_takes_no_query_per_session(server, owner, counted):  # noqa: F811
    async def jobs_are_done():
        return not await server.sql("SELECT FROM pgqueuer")

    for number in range(1, 4):
        await use_every_kind_of_tool(owner)
        await eventually(jobs_are_done)
        nodes, statements = await counted(owner, OVERVIEWS)
        assert (len(nodes), statements) == (number, 5)
    for node in nodes:
        kinds = {each["__typename"] for each in node["overview"]["openRequests"]}
        assert kinds == {"Approval", "QuestionSet", "BrowserCall"}
        assert node["overview"]["artifacts"]["nodes"] == [{"revision": 1}]


async def test_the_first_message_and_the_files(owner):
    async def overview(session_id, selection="firstMessagePreview"):
        (value,) = (await owner.session(session_id, f"overview {{ {selection} }}"))[
            "overview"
        ].values()
        return value

    assert await overview(await owner.create_session()) is None
    opening = [{"role": "SYSTEM", "text": "Rules"}, {"role": "USER", "text": " Hi\n" + "x" * 500}]
    assert await overview(await owner.import_session(messages=opening)) == "Hi " + "x" * 197

    ids = [await post(owner, "/files", b"Text", name=name) for name in ("a.txt", "b.txt", "c.txt")]
    session_id = (await owner.ask("", fileIds=ids[:2]))["sessionId"]
    assert await overview(session_id) == "a.txt, b.txt"
    fields = "{ nodes { name } pageInfo { endCursor } }"
    first = await overview(session_id, f"files(first: 1) {fields}")
    rest = await overview(session_id, f'files(after: "{first["pageInfo"]["endCursor"]}") {fields}')
    assert (first["nodes"], rest["nodes"]) == ([{"name": "b.txt"}], [{"name": "a.txt"}])
