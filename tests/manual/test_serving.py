"""The examples that start a server, with a model or another service."""

import tomllib

from cli.options import DEFAULT_URL
from engine.transcription import local
from infra import model_settings
from tests.manual.pages import blocks_of, claims, page_names
from tests.support import speech_server
from tests.support.model_server import API_KEY, DEFAULT_ANSWER, Call
from tests.support.web import ImageServer, SearchServer, use
from tests.test_docs import ROOT

KEY = {"...": API_KEY}


@claims("README")
async def test_the_readme_starts_the_demo_model_and_then_real_ones(guide, checkout, serve, model):
    page = guide("README")
    (plain,) = await checkout.commands_of(page.take("make run", language="sh"))
    request = page.take("sendMessageAndWait")
    async with serve(plain) as server:
        assert "ANTIPHON_MODEL" in (await server.owner.query(request))["turn"]["text"]
    for command in await checkout.commands_of(page.take("API_KEY", KEY, "sh")):
        async with serve(command) as server:
            assert (await server.owner.query(request))["turn"]["text"] == DEFAULT_ANSWER
    hosted, own = model.requests
    assert (hosted.path, hosted.headers["x-api-key"]) == ("/v1/messages", API_KEY)
    assert own.model == "llama3.2"


@claims("models")
async def test_each_kind_of_model_answers(guide, checkout, serve, model):
    script = guide("models").take("serve", KEY | {"http://127.0.0.1:8080": model.url}, "sh")
    for command in await checkout.commands_of(script):
        async with serve(command) as server:
            assert (await server.owner.ask("Hi"))["text"] == DEFAULT_ANSWER
    hosted, *others = model.requests
    assert hosted.path == "/v1/messages"
    assert [request.model for request in others] == ["qwen3:8b", "my-model"]


def test_no_example_puts_another_service_on_the_servers_own_port():
    scripts = [each for page in page_names() for each in blocks_of(page) if each.language == "sh"]
    assert [each for each in scripts if f"_URL={DEFAULT_URL}" in each.text] == []


@claims("voice:serve")
async def test_recordings_are_transcribed(guide, checkout, serve, monkeypatch):
    for name in ("gpt-transcribe", "whisper-large-v3"):
        monkeypatch.setitem(speech_server.SHAPES, name, ("json", "verbose_json"))
    async with speech_server.SpeechServer() as openai, speech_server.SpeechServer() as other:
        monkeypatch.setitem(model_settings._USUAL_URLS, "openai", openai.url)
        script = guide("voice").take("serve", KEY | {"http://127.0.0.1:8001/v1": other.url}, "sh")
        install, on_this_machine, *at_providers = await checkout.commands_of(script)
        for command in at_providers:
            async with serve(command) as server:
                file = await speech_server.upload(server.owner, "a.wav", speech_server.silent_wav())
                assert speech_server.WORDS in str(file)
    sent = [request.authorization for request in (*openai.received, *other.received)]
    assert sent == [f"Bearer {API_KEY}", None]

    # From the clone: under Antiphon's name, an index could hold only a stranger's package.
    assert install.words == ["pip", "install", "-e", ".[whisper]"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["whisper"][0].startswith("faster-whisper")
    monkeypatch.setattr(local, "find_spec", lambda name: True)
    async with serve(on_this_machine) as server:
        assert (await server.owner.ask("Hi"))["outcome"] == "COMPLETED"


@claims("web-and-images")
async def test_a_researcher_searches_and_paints(guide, checkout, serve, model, monkeypatch):
    page = guide("web-and-images")
    async with SearchServer() as searxng, ImageServer() as painter:
        monkeypatch.setitem(model_settings._USUAL_URLS, "openai", str(painter.url / "v1"))
        script = page.take("serve", KEY | {"http://127.0.0.1:8888": searxng.url}, "sh")
        chat = {"ANTIPHON_MODEL": "ollama:chat"}  # OpenAI's address is the painter's
        (command,) = await checkout.commands_of(script, **chat)
        async with serve(command) as server:
            owner = server.owner
            agent_id = (await page.run(owner, "createAgent"))["agent"]["id"]
            session_id = await owner.create_session(agentId=agent_id)
            await owner.update_session(session_id, approvalMode="AUTO")
            calls = ("search_web", {"query": "cod"}), ("generate_image", {"prompt": "A cod"})
            found, painted = await use(owner, model, session_id, *calls)
    assert (found["results"][0]["title"], painted["mediaType"]) == ("cod 0", "image/png")
    assert painter.keys == [f"Bearer {API_KEY}"]


@claims("tools:sh", "tools:http")
async def test_an_allowed_host_gets_the_request_shown(guide, checkout, serve, host, model):
    page = guide("tools")
    (command,) = await checkout.commands_of(page.take("ALLOW", language="sh"), **model.env())
    async with serve(command) as server:
        await host.register(server.owner, "delete_note")
        model.script(Call("delete_note", {"id": 1}))
        await server.owner.ask("Delete it", agentId=await server.owner.create_agent())
    (call,) = host.calls
    shown = page.take("POST", {"<the call's id>": call.call_id}, "http")
    head, body = shown.split("\n\n")
    assert call.body.decode() == body.strip()
    headers = dict(line.split(": ") for line in head.splitlines()[1:])
    timestamp = headers.pop("webhook-timestamp")
    assert len(call.headers["webhook-timestamp"]) == len(timestamp)
    for name, value in headers.items():
        assert call.headers[name.lower()].startswith(value.removesuffix("...")), name


@claims("embedding:sh")
async def test_an_origin_is_allowed_and_a_backend_gets_its_key(guide, checkout, serve, carry_out):
    start, create = await checkout.commands_of(guide("embedding").take("serve", language="sh"))
    async with serve(start) as server:
        backend = server.owner.using(key=(await carry_out(create)).strip())
        assert await backend.query("{ viewer { member { id } } }") == {"member": None}
        user = await backend.guest()
        user.headers["origin"] = "https://app.example"
        request = {"json": {"query": "{ __typename }"}, "headers": user.headers}
        async with user.http.post(user.endpoint, **request, raise_for_status=True) as response:
            assert response.headers["access-control-allow-origin"] == "https://app.example"
