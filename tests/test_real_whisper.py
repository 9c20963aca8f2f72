"""Uploads speech to a server with a real Whisper. It needs the whisper extra, and espeak-ng.

ANTIPHON_TEST_WHISPER is a size, such as `tiny`, or a folder. docs/voice.md says how to make one.
"""

import io
import os
import subprocess

import pytest

from tests.support.speech_server import silent_wav, spent, upload

WHISPER = os.environ.get("ANTIPHON_TEST_WHISPER")
SENTENCE = "Please move the meeting to Friday morning, and send the report to the team."
# The container, the codec and the options. Browsers record as the first two do.
ENCODINGS = {
    "chrome.webm": ("webm", "libopus", {"live": "1"}),
    "safari.mp4": ("mp4", "aac", {"movflags": "frag_keyframe+empty_moov+delay_moov"}),
    "memo.m4a": ("ipod", "aac", {}),
    "memo.mp3": ("mp3", "libmp3lame", {}),
    "memo.ogg": ("ogg", "libopus", {}),
    "memo.flac": ("flac", "flac", {}),
    "memo.wav": ("wav", "pcm_s16le", {}),
}

pytestmark = pytest.mark.skipif(not WHISPER, reason="ANTIPHON_TEST_WHISPER names no model")


@pytest.fixture
async def owner(start):
    return (await start(models={"transcription_model": f"local:{WHISPER}"})).owner


@pytest.fixture
def spoken(tmp_path):
    import av

    path = tmp_path / "speech.wav"
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", path, SENTENCE], check=True)

    def encoded(name):
        container, codec, options = ENCODINGS[name]
        data = io.BytesIO()
        with av.open(path) as source, av.open(data, "w", container, options) as target:
            stream = target.add_stream(codec, rate=48_000)
            for frame in [*source.decode(audio=0), None]:
                target.mux(stream.encode(frame))
        return data.getvalue()

    return encoded


@pytest.mark.parametrize("name", ENCODINGS)
async def test_speech_is_heard_at_no_cost(owner, spoken, name):
    file = await upload(owner, name, spoken(name))
    assert file["note"] is None
    assert "the meeting to friday morning" in file["textPreview"].lower()
    assert await spent(owner) == 0


async def test_what_cannot_be_heard_gets_a_note(owner, spoken):
    for name, audio, cause in (
        ("silent.wav", silent_wav(5), "has no speech"),
        ("cut.m4a", spoken("memo.m4a")[:20_000], "damaged"),
        ("longest.wav", silent_wav(30 * 60, rate=1000), "has no speech"),
        ("endless.wav", silent_wav(30 * 60 + 1, rate=1000), "longer than 30 minutes"),
    ):
        file = await upload(owner, name, audio)
        assert file["textPreview"] is None
        assert cause in file["note"]
