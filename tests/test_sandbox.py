import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from structlog.testing import capture_logs
from yarl import URL

from engine.tools.base import Plain
from engine.tools.sandbox import SandboxTools, _check_shared
from infra.sandbox import launching, output
from infra.sandbox.folders import Folders
from infra.sandbox.probing import NoIsolation, working_bwrap
from infra.sandbox.running import UnfitFolder
from infra.settings import Settings
from models.files import File
from models.people import Role
from services.errors import Refusal
from services.housekeeping import purge_deleted_sessions
from services.tools.sandbox import attachments_of
from tests.support import sandbox
from tests.support.children import Cast, delegate, idle
from tests.support.client import eventually
from tests.support.files import download, file_node, upload
from tests.support.model_server import Call

SOURCE = Path(__file__).parents[1]
SECRET = "marker-it's-$(a)-secret"


@pytest.fixture
def isolation(monkeypatch):
    monkeypatch.setattr(launching, "NICENESS", 0)  # or a busy machine leaves commands no time
    if problem := sandbox.problem():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(problem)


@pytest.mark.parametrize("others", [0, 200])
def test_a_file_is_refused_by_the_name_of_the_secret_that_it_holds(others):
    variables = {f"N{number}": f"a-longer-value-{number:03}" for number in range(others)}
    variables |= {"ODD": "pässe & word", "REPEATS": "abababab", "SHORT": "seven77"}
    variables["PLAIN"] = Plain("no-secret-at-all")

    def check(text):
        _check_shared("f", b"\xff" + text.encode(), variables, SimpleNamespace(limit=None))

    check("seven77 no-secret-at-all abababa")
    for text, name in (
        ("pässe & word", "ODD"),
        ("p%C3%A4sse+%26+word", "ODD"),
        ("ab" * 9, "REPEATS"),
    ):
        with pytest.raises(Refusal, match=f"f holds the value of {name}"):
            check(text)


class Chat:
    def __init__(self, client, model, agent_id, session_id):
        self.client, self.model, self.agent_id, self.id = client, model, agent_id, session_id

    @classmethod
    async def open(cls, client, model):
        agent_id = await client.create_agent(uuid.uuid4().hex)
        session_id = await client.create_session(agentId=agent_id)
        await client.update_session(session_id, approvalMode="AUTO")
        return cls(client, model, agent_id, session_id)

    async def run(self, command, file_ids=(), **arguments):
        self.model.script(Call("run_command", {"command": command} | arguments))
        await self.client.ask("Go", sessionId=self.id, fileIds=[*file_ids])
        call = (await self.client.calls(self.id))[-1]
        return call["result"] | {"state": call["state"]}

    async def start_sleepers(self):
        """Returns their processes, of which one has left its parent and its process group."""
        name = uuid.uuid4().hex
        sleep = f"bash -c 'exec -a {name} sleep 100'"
        self.model.script(
            Call("run_command", {"command": f"touch half; (setsid {sleep} &); {sleep}"})
        )
        await self.client.send("Go", sessionId=self.id)

        async def both():
            found = [
                p for p in psutil.process_iter(["cmdline"]) if name in (p.info["cmdline"] or ())
            ]
            return len(found) == 2 and found

        return await eventually(both)


async def ended(processes):
    async def gone():
        return not any(process.is_running() for process in processes)

    await eventually(gone)


def toolkit(server):
    return next(kit for kit in server.app.ctx.shelves.sources if isinstance(kit, SandboxTools))


async def test_a_session_works_in_a_folder_of_its_own(
    isolation, start, model, tmp_path, monkeypatch
):
    server = await start(**sandbox.SMALL, sandbox_commands=1)
    owner, kit = server.owner, toolkit(server)
    chat, other = await Chat.open(owner, model), await Chat.open(owner, model)
    sent = [(await upload(owner, "-my notes.txt", text))["id"] for text in ("one\n", "two\n")]
    (outside := tmp_path / "outside").write_text("the server's")
    result = await chat.run(
        f"cat attachments/_my_notes{{,-2}}.txt | tee both.txt; rm -f attachments/* 2>&-; "
        f"ln -s {outside} link; gzip -k both.txt; echo warned >/dev/stderr; exit 3",
        sent,
        share=["both.txt", "/work/both.txt.gz", "link", "."],
    )
    assert (result["exitCode"], result["output"]) == (3, "one\ntwo\nwarned\n")
    assert result["note"].count("is missing, empty or not a file") == 2
    text, packed = result["files"]
    assert (await download(owner, text["fileId"]))[:2] == (200, b"one\ntwo\n")
    node = await file_node(owner, packed["fileId"])
    assert (node["mediaType"], node["uploader"]) == ("application/octet-stream", None)
    assert await file_node(await server.member("Ben", Role.ADMIN), text["fileId"]) is None

    assert (await other.run("find ."))["output"] == ".\n./attachments\n"
    result = await chat.run(
        "cat both.txt attachments/_my_notes.txt; head -c 9M /dev/zero >both.txt"
    )
    assert result["output"].startswith("one\ntwo\none\n") and result["state"] == "FAILED"
    assert "disk limit of 2 MB" in result["note"] and "not kept" in result["note"]

    sleepers = await chat.start_sleepers()
    assert all(process.uids().real != 0 for process in sleepers)
    with monkeypatch.context() as patch:
        patch.setattr("engine.tools.sandbox.WAIT_SECONDS", 0)
        model.script(Call("run_command", {"command": "true"}))
        await owner.ask("Go", sessionId=other.id)
    assert "is busy" in (await owner.calls(other.id))[-1]["result"]
    await owner.stop(chat.id)
    await ended(sleepers)
    await owner.at_rest(chat.id)
    assert (await chat.run("cat half both.txt 2>&-"))["output"] == "one\ntwo\n"

    made = {"command": "cat both.txt attachments/_my_notes.txt >r 2>&-", "share": ["r"]}
    cast = Cast(model, parent=[[delegate("child")]], child=[[Call("run_command", made)]])
    await owner.ask("Go", sessionId=chat.id)
    await idle(owner, chat.id)
    (shared,) = json.loads(cast.requests["child"][-1].results[-1][1])["files"]
    assert (await download(owner, shared["fileId"]))[1] == b"one\n"

    files = await owner.session(chat.id, "files(first: 2) { nodes { id } pageInfo { endCursor } }")
    after = files["files"]["pageInfo"]["endCursor"]
    rest = await owner.session(chat.id, f'files(after: "{after}") {{ nodes {{ id }} }}')
    listed = [each["id"] for page in (files, rest) for each in page["files"]["nodes"]]
    assert listed == sorted((each["fileId"] for each in (text, packed, shared)), reverse=True)

    fork = await owner.mutate(
        "forkSession", "ForkSessionInput", "session { id }", sessionId=chat.id
    )
    copied = await owner.session(fork["session"]["id"], "files { nodes { id } }")
    assert [each["id"] for each in copied["files"]["nodes"]] == listed
    await owner.delete_session(fork["session"]["id"])

    await other.run("touch left")
    for agent_id in (chat.agent_id, other.agent_id):
        await owner.update_session(other.id, agentId=agent_id)
        assert (await other.run("find .; touch left"))["output"] == ".\n./attachments\n"

    await owner.delete_session(chat.id)

    async def swept():
        await purge_deleted_sessions(server.db)
        await kit.sweep()
        return kit._folders.sessions() == [other.id]

    await eventually(swept)
    assert (await download(owner, text["fileId"]))[0] == 404


async def test_commands_take_turns_with_their_variables_and_nothing_of_the_servers(
    isolation, start, model, database_url, monkeypatch
):
    monkeypatch.setenv("OF_THE_SERVER", "1")
    server = await start(**sandbox.SMALL)
    owner, kit, chat = server.owner, toolkit(server), await Chat.open(server.owner, model)
    variables = [
        await owner.mutate(
            "setVariable",
            "SetVariableInput",
            "variable { id }",
            scope="DEFINITION",
            definitionId=chat.agent_id,
            key=key,
            value=value,
        )
        for key, value in (("TOKEN", SECRET), ("TAR_OPTIONS", "--no-such-option"))
    ]
    result = await chat.run('echo "$TOKEN" | tee /tmp/e; sha1sum </tmp/e', share=["/tmp/e"])
    digest = await asyncio.to_thread(
        subprocess.check_output, "sha1sum", input=f"{SECRET}\n", text=True
    )
    assert result["output"] == f"[REDACTED]\n{digest}"
    assert result["note"] == "Not shared: /tmp/e holds the value of TOKEN."
    assert not any(SECRET.encode() in file.read_bytes() for file in kit._folders.root.glob("*/*"))

    for each in variables:
        variable_id = each["variable"]["id"]
        await owner.mutate("deleteVariable", "VariableIdInput", "deletedId", variableId=variable_id)
    sockets = URL(database_url).query["host"]
    places = [kit._folders.root, __file__, sys.executable, Path.home(), sockets, "/etc/shadow"]
    result = await chat.run(
        f"ls -d {' '.join(map(str, places))} 2>&-; set /proc/[0-9]*; echo $#; compgen -e | xargs"
    )
    assert result["output"] == "2\nHOME LANG PATH PWD SHLVL USER\n"

    model.script([Call("run_command", {"command": "echo >>log; wc -l <log"}) for _ in range(3)])
    await owner.ask("Go", sessionId=chat.id)
    counts = [int(call["result"]["output"]) for call in (await owner.calls(chat.id))[-3:]]
    assert sorted(counts) == [1, 2, 3]


async def test_commands_have_a_low_priority_and_die_with_the_server(isolation, spawn, model):
    server = await spawn(ANTIPHON_SANDBOX="true")
    chat = await Chat.open(server.owner, model)
    sleepers = await chat.start_sleepers()
    assert all(each.nice() == min(os.nice(0) + 10, 19) for each in sleepers)
    await server.end()
    await ended(sleepers)


def test_each_hog_is_stopped_at_its_limit(isolation):
    sandbox.check_limits()


@pytest.mark.skipif(os.geteuid() != 0, reason="the test above has run as an ordinary user")
def test_the_limits_hold_for_an_ordinary_user(isolation):
    subprocess.run([sys.executable, "-m", "tests.support.sandbox"], cwd=SOURCE, check=True)


async def test_the_network_is_there_only_if_allowed(isolation, host, tmp_path):
    port = host.url.split(":")[2].partition("/")[0]
    connect = f": </dev/tcp/127.0.0.1/{port}"
    for allowed, exit_code in ((False, 1), (True, 0)):
        result = await asyncio.to_thread(sandbox.run, tmp_path, connect, sandbox_network=allowed)
        assert result.exit_code == exit_code


def test_what_lies_among_the_programs_is_covered(isolation, tmp_path):
    hidden = [
        Path("/usr/share/doc"),
        Path("/usr/share/doc/bash"),
        Path("/usr/bin/yes"),
        Path("/usr"),
    ]
    look = "ls /usr/share/doc | head -1 | wc -l; head -c 4 /usr/bin/yes 2>&- | wc -c"
    assert sandbox.run(tmp_path, look).output == b"1\n4\n"
    assert sandbox.run(tmp_path, look, hidden).output == b"0\n0\n"


def test_a_command_is_kept_from_its_supervisor_and_from_unmeasured_memory(isolation, tmp_path):
    tries = ["ls /proc/1/fd", "unshare -U true", "ipcmk -M 1024", "touch /a", "touch /dev/a"]
    script = "".join(f"{each} &>/dev/null && echo {each}\n" for each in tries)
    result = sandbox.run(tmp_path, script + "kill -KILL 0")
    assert (result.output, result.exit_code, result.kept) == (b"", 137, True)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_works_and_a_folder_beyond_lowered_limits_starts_afresh(isolation, tmp_path):
    first = "git init -q --template= && touch {1..150} && git add . && git commit -qm First"
    assert sandbox.run(tmp_path, first, sandbox_files=999).exit_code == 0
    assert sandbox.run(tmp_path, "git log --format=%s", sandbox_files=999).output == b"First\n"
    with pytest.raises(UnfitFolder):
        sandbox.run(tmp_path, "true")
    assert sandbox.run(tmp_path, "ls -A").output == b"attachments\n"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere that is the reason given")
def test_missing_isolation_is_explained(monkeypatch, tmp_path):
    with pytest.raises(NoIsolation, match="ANTIPHON_SANDBOX"):
        working_bwrap(Settings(sandbox=False))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoIsolation, match="apt install bubblewrap"):
        working_bwrap(Settings())
    (bwrap := tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1")
    bwrap.chmod(0o755)
    with pytest.raises(NoIsolation, match="user namespaces"):
        working_bwrap(Settings())


async def test_a_toolkit_that_fails_before_a_call_costs_no_turn(start, model, monkeypatch):
    def fail(*_):
        raise ValueError("Unforeseen")

    monkeypatch.setattr("engine.tools.sandbox.working_bwrap", fail)
    monkeypatch.setattr("engine.tools.setup_requests.card_for", fail)
    owner = (await start()).owner
    model.script(Call("request_setup", {"reason": "Why", "items": [{"scope": "workspace"}]}))
    with capture_logs() as logs:
        turn = await owner.ask("Go")
    assert sum("failed unexpectedly" in each["event"] for each in logs) == 2
    (call,) = await owner.calls(turn["sessionId"])
    assert (turn["outcome"], call["state"]) == ("COMPLETED", "FAILED")


def test_idle_folders_go_and_then_the_least_lately_used(tmp_path):
    folders = Folders(tmp_path)
    for hours, name in enumerate(["ses_new", "ses_older", "ses_busy", "ses_idle"]):
        (folders.open(name) / "folder.tar").write_bytes(bytes(10))
        then = (folders.root / name).stat().st_mtime - hours * 3600
        os.utime(folders.root / name, (then, then))
    folders.trim(2.5 * 3600, 100, ())
    assert sorted(folders.sessions()) == ["ses_busy", "ses_new", "ses_older"]
    folders.trim(2.5 * 3600, 20, {"ses_busy"})
    assert sorted(folders.sessions()) == ["ses_busy", "ses_new"]


def test_attachments_get_safe_names_and_the_newest_get_the_room():
    names = ["..", "a b;.txt", "a_b_.txt", "é" * 250 + ".pdf", "old"]
    files = [File.model_construct(name=name, size=1) for name in names]
    named, left_out = attachments_of(files, 4)
    assert [*named] == ["é" * 98 + ".pdf", "a_b_.txt", "a_b_-2.txt", "_."]
    assert left_out == ["old"]


def test_a_cut_leaves_no_part_of_a_secret(monkeypatch):
    monkeypatch.setattr(output, "HEAD_BYTES", 10)
    monkeypatch.setattr(output, "TAIL_BYTES", 20)
    chance, secrets = random.Random(1), ["ABCDEFG", "ÉXYZ", "Q" + "R" * 40]
    for _ in range(2000):
        whole = "".join(chance.choices([*secrets, ".", "..."], k=chance.randrange(12))).encode()
        printed = whole[: chance.choice([None, chance.randrange(len(whole) + 1)])]
        text = output.shortened(printed, secrets, interrupted=printed != whole)
        for secret in secrets:
            text = text.replace(secret, "")
        assert text == text.lower() and "\ufffd" not in text
    assert output.shortened(b"." * 99, [], interrupted=False).split("\n") == [
        "." * 10,
        "[69 bytes left out]",
        "." * 20,
    ]
