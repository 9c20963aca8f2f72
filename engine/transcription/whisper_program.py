"""Run with a model, a recording and a time limit, it prints one line of JSON. Never imported."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy
from faster_whisper import WhisperModel

MAX_MINUTES = 30  # the whole recording is held in memory, and a small file can hold days
SAMPLES_A_SECOND = 16_000
# FFmpeg also reads playlists, which would have it open other files and addresses.
_CONTAINERS = {"format_whitelist": "wav,mp3,aac,mov,ogg,matroska,flac"}


class Unusable(Exception):
    pass


def frames(container: Any) -> Iterator[Any]:
    """A bad packet is skipped, as a player does: many files that play well end in one."""
    for packet in container.demux(audio=0):
        with suppress(av.InvalidDataError):
            yield from packet.decode()


def decode(path: str) -> Any:
    resampler = av.AudioResampler("s16", "mono", SAMPLES_A_SECOND)
    pieces, count = [], 0
    try:
        with av.open(path, container_options=_CONTAINERS) as container:
            if not container.streams.audio:
                raise Unusable("it has no sound track")
            for frame in frames(container):
                for piece in resampler.resample(frame):
                    pieces.append(piece.to_ndarray()[0])
                    count += piece.samples
                if count > MAX_MINUTES * 60 * SAMPLES_A_SECOND:
                    raise Unusable(f"it is longer than {MAX_MINUTES} minutes")
    except (av.FFmpegError, ValueError):
        raise Unusable("its audio is damaged, or in an unknown encoding") from None
    if not count:
        raise Unusable("it holds no audio")
    return numpy.concatenate(pieces).astype(numpy.float32) / 2**15


def load(model: str) -> Any:
    """The hub is asked only for a model that is not on disk yet, or only in part."""
    with suppress(OSError, RuntimeError):
        return WhisperModel(model, device="cpu", compute_type="int8", local_files_only=True)
    return WhisperModel(model, device="cpu", compute_type="int8")


def transcribe(model: str, path: str) -> dict[str, Any]:
    try:
        audio = decode(path)
    except Unusable as problem:
        return {"problem": str(problem)}
    # Whisper invents words for silence, so only what sounds like a voice reaches it.
    segments = list(load(model).transcribe(audio, vad_filter=True)[0])
    text = "".join(segment.text for segment in segments)
    return {"text": text, "tokens": sum(len(segment.tokens) for segment in segments)}


if __name__ == "__main__":
    model, path, seconds = sys.argv[1:]
    signal.alarm(int(seconds))  # in case the server is killed first
    os.nice(10)
    print(json.dumps(transcribe(model, path)))
