"""Transcription, against a stand-in for the provider and another for the Whisper program."""

import asyncio
import json

import psutil
import pytest
from aiohttp import web

from engine.providers.openai_audio import Heard
from engine.transcription import Transcription, local
from engine.transcription.remote import listed_cost
from infra.errors import StartupError
from infra.extraction.formats import Unreadable
from infra.model_settings import ModelSettings
from services import keys
from services.access import Caller
from tests.support.client import eventually
from tests.support.speech_server import (
    MARKS,
    MAX_BYTES,
    WORDS,
    SpeechServer,
    refusal,
    silent_wav,
    spent,
    upload,
)
from tests.support.team import id_of
from tests.support.usage import delete_budget, set_budget

KEY = "the-key-for-chat"
CALLS = (
    "SELECT model, input_tokens, output_tokens, cost_usd, estimated FROM usage ORDER BY created_at"
)


@pytest.fixture
async def speech():
    async with SpeechServer() as server:
        yield server


@pytest.fixture
async def transcribe(server, speech, tmp_path):
    """As the owner. Keywords override the settings of a model at the stand-in."""
    caller = Caller.of(await keys.first_owner(server.db))
    usual = {"openai_api_key": KEY, "openai_base_url": speech.url, "model_retry_seconds": 0}
    usual["transcription_model"] = "openai:whisper-1"

    async def run(audio=None, media_type="audio/wav", using=None, **settings):
        path = tmp_path / "upload"
        path.write_bytes(audio or silent_wav())
        using = using or Transcription(ModelSettings(**usual | settings))
        try:
            return await using.transcribe(server.app.ctx, caller, path, media_type)
        except Unreadable as cause:
            return f"It {cause}"

    return run


@pytest.fixture
def whisper(monkeypatch, tmp_path):
    """Replaces the program with the given source, and gives a transcriber that runs it."""
    monkeypatch.setattr(local, "find_spec", lambda name: True)
    monkeypatch.setattr(local, "PROGRAM", tmp_path / "program.py")

    def running(source, **settings):
        local.PROGRAM.write_text(f"import json, os, signal, sys, time\n{source}")
        return Transcription(ModelSettings(transcription_model="local:tiny", **settings))

    return running


async def test_audio_and_keys_go_only_where_they_were_sent(transcribe, speech):
    assert "ANTIPHON_TRANSCRIPTION_MODEL is not set" in await transcribe(transcription_model=None)
    assert speech.received == []
    own = {"transcription_base_url": speech.url}
    for settings in ({}, own, own | {"transcription_api_key": "its-own-key"}):
        assert await transcribe(**settings) == WORDS
    sent = [each.authorization for each in speech.received]
    assert sent == [f"Bearer {KEY}", None, "Bearer its-own-key"]
    speech.script.append(web.Response(status=307, headers={"Location": "/v1/audio/transcriptions"}))
    assert "Check its base URL" in await transcribe()
    assert len(speech.received) == 4


async def test_each_format_arrives_whole_under_a_name_that_is_accepted(transcribe, speech):
    for extension, mark in MARKS.items():
        media_type = "audio/" + {"mp3": "mpeg", "m4a": "mp4"}.get(extension, extension)
        audio = mark + bytes(range(256)) * 1000
        assert await transcribe(audio, media_type) == WORDS
        assert speech.received[-1].audio == audio


async def test_passing_failures_are_retried_and_others_are_explained(transcribe, speech, server):
    async def hang_up(request):
        request.transport.abort()
        return web.Response()

    speech.script.extend([refusal(429, "Slow down"), hang_up, refusal(503, "Busy")])
    assert await transcribe() == WORDS
    assert [each.audio for each in speech.received] == [silent_wav()] * 4
    speech.script.extend([refusal(500, "Broken.") for _ in range(4)])
    assert await transcribe() == "It was not transcribed: Broken"
    speech.script.append(refusal(401, f"Incorrect API key provided: {KEY}"))
    assert (await transcribe()).endswith("Incorrect API key provided: [removed]")
    assert len(speech.received) == 9
    assert "Invalid file format" in await transcribe(b"not a recording")
    assert "does not exist" in await transcribe(transcription_model="openai:absent")
    assert "larger than the provider takes" in await transcribe(b"RIFF" + bytes(MAX_BYTES))
    speech.script.append(web.Response(text="<html>", content_type="text/html"))
    assert "no transcript" in await transcribe()
    assert len(await server.sql(CALLS)) == 1

    answer = asyncio.get_running_loop().create_future()
    speech.script.append(lambda request: answer)
    assert "longer than 0.05 seconds" in await transcribe(transcription_seconds=0.05)
    answer.cancel()


async def test_calls_count_for_the_caller_at_a_known_price_or_none(transcribe, speech, server):
    priced = {"transcription_usd_per_minute": 0.5}
    await transcribe()
    await transcribe(**priced)
    await transcribe(transcription_model="openai:gpt-4o-transcribe", **priced)
    speech.script.append(web.json_response({"text": " a\0b ", "duration": "30"}))
    assert "\0" not in await transcribe(**priced)
    speech.script.append(web.json_response({"text": ""}))
    assert "has no speech" in await transcribe(transcription_usd_per_minute=0)
    assert await server.sql(CALLS) == [
        ("openai:whisper-1", 0, 9, None, True),
        ("openai:whisper-1", 0, 9, 0.75, True),
        ("openai:gpt-4o-transcribe", 140, 8, None, False),
        ("openai:whisper-1", 0, 2, 0.25, True),
        ("openai:whisper-1", 0, 0, 0, True),
    ]
    whose = await server.sql("SELECT DISTINCT member_id, session_id FROM usage")
    assert whose == [(await id_of(server.owner), None)]


def test_list_prices_follow_the_address_and_the_unit_that_is_billed():
    openai, minute = "https://api.openai.com/v1", Heard("", seconds=60)
    assert listed_cost(openai, "whisper-1", minute) == pytest.approx(0.006)
    assert listed_cost(openai, "whisper-1", Heard("")) is None
    assert listed_cost("https://speech.example/v1", "whisper-1", minute) is None
    as_audio = listed_cost(openai, "gpt-4o-transcribe", Heard("", None, 1000, 1000))
    assert as_audio > listed_cost(openai, "gpt-4o-transcribe", Heard("", None, 1000, 0))


async def test_budgets_keep_a_recording_from_the_provider(transcribe, speech, owner):
    budget = await set_budget(owner, 1, "EACH_MEMBER", unit="USD")
    assert "ANTIPHON_TRANSCRIPTION_USD_PER_MINUTE" in await transcribe()
    assert await transcribe(transcription_usd_per_minute=1) == WORDS
    assert "member's budget for the day is spent" in await transcribe(
        transcription_usd_per_minute=1
    )
    await delete_budget(owner, budget["id"])
    await set_budget(owner, 5)
    assert "workspace's budget for the day is spent" in await transcribe()
    assert len(speech.received) == 1


async def test_local_processes_take_turns_cost_nothing_and_hold_no_secret(
    transcribe, whisper, server, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    await set_budget(server.owner, 1, unit="USD")
    using = whisper(
        "os.mkdir(alone := __file__ + '.running'); time.sleep(0.1); os.rmdir(alone)\n"
        "print(json.dumps({'text': json.dumps(dict(os.environ)), 'tokens': 7}))"
    )
    for text in await asyncio.gather(transcribe(using=using), transcribe(using=using)):
        assert json.loads(text)["ORT_DISABLE_TELEMETRY"] == "1"
        assert KEY not in text
    assert await server.sql(CALLS) == [("local:tiny", 0, 7, 0, False)] * 2


async def test_a_local_process_that_fails_or_hangs_is_explained_and_ended(transcribe, whisper):
    def programs():
        children = psutil.Process().children()
        return [each for each in children if each.name().startswith("python")]

    async def started():
        return set(programs()) - before

    before = set(programs())
    said = await transcribe(using=whisper("sys.exit('/a/private/path')"))
    assert said == "It was not transcribed: local:tiny failed, and the server's log says why"
    said = await transcribe(using=whisper("print(json.dumps({'problem': 'it is empty'}))"))
    assert said == "It was not transcribed: it is empty"
    said = await transcribe(using=whisper("signal.pause()", transcription_seconds=0.1))
    assert "longer than 0.1 seconds" in said
    abandoned = asyncio.create_task(transcribe(using=whisper("signal.pause()")))
    await eventually(started)
    abandoned.cancel()
    await asyncio.wait([abandoned])
    assert not await started()


def test_settings_that_cannot_work_stop_the_start(monkeypatch, tmp_path):
    def problem(model, **settings):
        with pytest.raises(StartupError) as raised:
            Transcription(ModelSettings(transcription_model=model, **settings))
        return str(raised.value)

    own = {"transcription_base_url": "http://speech.invalid/v1"}
    assert "OPENAI_API_KEY" in problem("openai:whisper-1")
    assert "provider:name" in problem("whisper-1")
    assert "cannot transcribe" in problem("anthropic:any", anthropic_api_key=KEY)
    assert "write openai:name" in problem("ollama:any", **own)
    assert "Set it to openai:name" in problem(None, **own)
    assert "BASE_URL too" in problem("openai:any", transcription_api_key=KEY)
    assert "local:small" in problem("local:")
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    assert "pip install '.[whisper]'" in problem("local:tiny")
    monkeypatch.setattr(local, "find_spec", lambda name: True)
    assert "has no model.bin" in problem(f"local:{tmp_path}")
    (tmp_path / "model.bin").touch()
    assert "has no tokenizer.json" in problem(str(tmp_path))


async def test_an_upload_is_transcribed_and_shows_in_the_usage_report(start, speech):
    own = {"transcription_model": "openai:whisper-1", "transcription_base_url": speech.url}
    owner = (await start(models=own | {"transcription_usd_per_minute": 0.5})).owner
    file = await upload(owner, "a private name.wav", silent_wav())
    assert (file["textPreview"], file["note"]) == (WORDS, None)
    assert [each.file_name for each in speech.received] == ["recording.wav"]
    speech.script.append(refusal(400, "Audio file is too short."))
    file = await upload(owner, "short.wav", silent_wav())
    assert file["textPreview"] is None
    assert "was not transcribed: Audio file is too short" in file["note"]
    assert await spent(owner) == 0.75
