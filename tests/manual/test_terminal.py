"""The examples of `antiphon chat`, typed into a terminal."""

import shlex

from tests.manual.pages import claims
from tests.manual.shell import VENV, path_with, run_script, started
from tests.support.commands import shell_on_terminal
from tests.support.stores import free_port
from tests.test_docs import ROOT
from tests.test_examples import notes_of

REPOSITORY_WITH_A_CHANGE = "git init -q; echo old >notes; git add notes; echo new >notes"


@claims("cli")
async def test_a_chat_approves_writes_to_a_file_and_reads_a_pipe(guide, start, tmp_path):
    page, owner = guide("cli"), (await start({"model": "offline:demo"})).owner
    await owner.create_agent("Support")
    await run_script(REPOSITORY_WITH_A_CHANGE, tmp_path)
    script = page.take("antiphon chat", {"ant_...": owner.key}, "sh")
    env = {"PATH": path_with(VENV), "ANTIPHON_URL": owner.url}
    async with shell_on_terminal(script, tmp_path, **env) as terminal:
        await terminal.prompt_after("Chat with Support")
        terminal.type("approval\n")
        await terminal.until(r"Approve\? .*: \Z")
        terminal.type("y\n")
        await terminal.prompt_after("pretendedToDelete")
        assert page.take("Approve?", language="text") in terminal.text
        terminal.type("\x04")
        assert await terminal.process.wait() == 0
    sessions = (await owner.query("{ sessions { nodes { id } } }"))["nodes"]
    chats = [await owner.transcript(each["id"]) for each in sessions]
    review, rivers = sorted((chat for chat in chats if chat[0] != "approval"), reverse=True)
    assert review[0].startswith("Review this:") and "-old\n+new" in review[0]
    assert rivers[0] == "Name three rivers."
    assert (tmp_path / "rivers.txt").read_text().strip() == rivers[1].strip()


@claims("examples/host_app/README")
async def test_the_hosts_read_runs_and_its_delete_waits_for_approval(guide, checkout, serve):
    page, port = guide("examples/host_app/README"), free_port()
    (command,) = await checkout.commands_of(page.take("make run", {"8100": port}, "sh"))
    read, delete = page.take("> call", {"> ": ""}, "text").splitlines(keepends=True)
    async with serve(command) as server:
        owner = server.owner
        swap = {"ant_...": owner.key, ".venv/bin": shlex.quote(str(VENV))}
        env = {"ANTIPHON_URL": owner.url, "PORT": str(port)}
        async with started(page.take("notes.py", swap, "sh"), ROOT, **env) as application:
            await application.stderr.readuntil(b"Uvicorn running")
            origin = {"origin": f"http://127.0.0.1:{port}"}
            async with owner.http.post(owner.endpoint, headers=origin) as response:
                assert response.headers["access-control-allow-origin"] == origin["origin"]
            async with shell_on_terminal(page.take("chat", swap, "sh"), ROOT, **env) as terminal:
                await terminal.prompt_after("Chat with Notes")
                terminal.type(read)
                await terminal.prompt_after("* list_notes {}: succeeded")
                terminal.type(delete)
                await terminal.until(r"Approve\? .*: \Z")
                assert await notes_of(owner) == [1, 2]
                terminal.type("y\n")
                await terminal.prompt_after('succeeded\n  {"deleted": "Buy oat milk"}')
                assert await notes_of(owner) == [2]
                assert await notes_of(await owner.guest()) == [1, 2]
