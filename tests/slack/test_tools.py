"""Slack's tools."""

import json

import pytest
from yarl import URL

from integrations.slack.tools import is_slacks
from tests.support.files import fetch, png
from tests.support.model_server import Call
from tests.support.routines import runs_of
from tests.support.slack import ADA, BEN, DIRECT, GENERAL, HELLO, RANDOM, TOKEN


async def test_the_tools_act_as_the_bot(owner, model, slack):
    await slack.install(owner)
    read, write = (f"slack.{kind}:{slack.installation_id}" for kind in ("read", "write"))
    agent = await owner.create_agent(toolGroups=[read, write])
    session_id = await owner.create_session(agentId=agent, approvalMode="AUTO")

    async def results(**calls):
        model.script([Call(f"slack_{n.rstrip('_')}", given) for n, given in calls.items()], "Done.")
        await owner.ask("Go", sessionId=session_id)
        made = (await owner.calls(session_id))[-len(calls) :]
        return [
            each["result"] if each["state"] == "SUCCEEDED" else f"{each['state']} {each['result']}"
            for each in made
        ]

    first, *_ = [slack.write(text)[0]["event"]["ts"] for text in ("one", "two", f"a {TOKEN}")]
    slack.write("a reply", BEN, thread=first)
    slack.add_file("F1", "notes.txt", b"Some notes")
    slack.add_file("F2", "elsewhere.txt", b"", model.url)
    page, thread, channels, people, person, file, foreign, outside = await results(
        read_messages={"channel": GENERAL},
        read_messages_={"channel": GENERAL, "threadTs": first},
        list_channels={"query": "#pl"},
        find_people={"query": "ada"},
        find_people_={"query": BEN},
        download_file={"fileId": "F1"},
        download_file_={"fileId": "F2"},
        read_messages__={"channel": RANDOM},
    )
    assert page["messages"][1]["text"] == "two" and TOKEN not in str(page)
    assert [each["text"] for each in thread["messages"]] == ["one", "a reply"]
    assert channels["channels"] == [{"id": "C3", "name": "plans", "private": True, "joined": True}]
    assert [each["id"] for each in people["people"] + person["people"]] == [ADA, BEN]
    async with owner.http.get(f"{owner.url}/files/{file['fileId']}", headers=owner.headers) as got:
        assert await got.read() == b"Some notes"
    assert foreign.startswith("FAILED The file is not kept by Slack")
    assert outside == "FAILED Slack answered `not_in_channel`."

    slack.faults["chat.postMessage"] = [429]
    rest, sent, *_ = await results(
        read_messages={"channel": GENERAL, "cursor": page["nextCursor"]},
        send_message={"channel": ADA, "text": f"<!here> {'a' * 3000}\n\n{'b' * 3000}"},
        add_reaction={"channel": GENERAL, "ts": first, "emoji": ":eyes:"},
        set_status={"channel": GENERAL, "threadTs": first, "status": "closed"},
    )
    assert [each["text"] for each in rest["messages"]] == ["one"] and rest["nextCursor"] is None
    assert slack.ours(sent["ts"], DIRECT) == ["b" * 3000]
    assert (slack.reactions, slack.statuses) == ([(first, "eyes")], [(first, "closed")])

    slack.faults["chat.postMessage"] = ["lost"]
    (unsure,) = await results(send_message={"channel": GENERAL, "text": "Once"})
    assert unsure.startswith("UNKNOWN") and slack.ours(None) == ["Once"]

    slack.token = None
    (revoked,) = await results(list_channels={})
    assert "invalid_auth" in revoked
    assert not any(name.startswith("slack_") for name in model.requests[-1].tools)
    assert await owner.query("{ installations { status } }") == [{"status": "BROKEN"}]


async def test_a_run_without_a_sandbox_reads_the_file_that_it_was_sent(owner, model, slack):
    await slack.install(owner)
    await slack.watch(owner, await owner.create_routine())
    slack.add_file("F1", "notes.txt", b"Some notes")
    slack.add_file("F2", "blob.bin", bytes(range(256)))

    def answer(request):
        assert "read_attachment" in request.tools
        results = [result for _, result in request.results]
        if not results:
            return [Call("slack_download_file", {"fileId": each}) for each in ("F1", "F2")]
        if len(results) == 2:
            return [Call("read_attachment", {"fileId": json.loads(r)["fileId"]}) for r in results]
        return ["Read."]

    model.answer_with(answer)
    thread = await slack.say(HELLO, files=[{"id": "F1", "name": "notes.txt"}])
    assert await slack.answers(thread, 1) == ["Read."]
    text, blob = (json.loads(result) for _, result in model.requests[-1].results[2:])
    assert text == {"text": "Some notes", "nextOffset": None}
    assert blob["text"] == "" and "not read by a model" in blob["note"]


async def test_a_picture_is_shown_but_not_to_an_import_that_names_it(owner, model, slack, http):
    await slack.install(owner)
    await slack.watch(owner, routine_id := await owner.create_routine())
    slack.add_file("F1", "chart.png", png())

    def answer(request):
        match [json.loads(result) for _, result in request.results]:
            case []:
                return [Call("slack_download_file", {"fileId": "F1"})]
            case [saved]:
                return [Call("read_attachment", {"fileId": saved["fileId"]})]
        return [f"I see {len(request.pictures)}."]

    model.answer_with(answer)
    thread = await slack.say(HELLO, files=[{"id": "F1", "name": "chart.png"}])
    await slack.answers(thread, 1)
    await slack.say("And now?", thread=thread)
    assert await slack.answers(thread, 2) == ["I see 1."] * 2

    (run,) = await runs_of(owner, routine_id)
    address = f"{owner.url}/exports/sessions/{run['session']['id']}.json"
    document = (await fetch(http, address, **owner.headers))[1]
    sent = http.post(f"{owner.url}/imports/sessions", data=document, headers=owner.headers)
    async with sent as response:
        copy = (await response.json())["id"]
    assert (await owner.ask("Look", sessionId=copy))["text"] == "I see 0."


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://files.slack.com/files-pri/T1-F1/a", True),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com:8443/a", False),
        ("https://notslack.com/a", False),
        ("https://slack.com.example.com/a", False),
        ("https://slack.com@example.com/a", False),
        ("", False),
    ],
)
def test_the_token_goes_only_to_slacks_own_hosts(address, expected):
    assert is_slacks(URL(address), "https://slack.com") == expected
