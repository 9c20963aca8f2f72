"""Recognising files, refusing bad ones, and the subprocess that reads them."""

import asyncio
import os
import signal
import subprocess
import sys
import zlib
from io import BytesIO

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from infra.extraction import answers, formats
from infra.extraction.extractor import Extractor
from infra.extraction.formats import DAMAGED, Reading, Unreadable
from infra.extraction.recognition import recognise
from tests.support import sample_files as make

PDF = make.pdf(make.printed("Hello"))
DOCX = make.docx(make.paragraph("Hello"))
WEBM = b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\x01\x42\x82\x84webm"


@pytest.mark.parametrize(
    ("data", "extension", "expected"),
    [
        (b"RIFF\x24\0\0\0WAVEfmt ", ".wav", "audio/wav"),
        (b"ID3\x04\0\0", "", "audio/mpeg"),
        (b"\xff\xfb\x90\x64", ".mp3", "audio/mpeg"),
        (b"\0\0\0\x1cftypM4A \0\0\0\0", ".m4a", "audio/mp4"),
        (b"\0\0\0\x1cftypiso5\0\0\0\0", ".webm", "audio/mp4"),
        (b"OggS\0\x02", ".opus", "audio/ogg"),
        (WEBM, ".wav", "audio/webm"),
        (b"fLaC\0\0\0\x22", ".flac", "audio/flac"),
        (make.picture("WEBP"), ".jpg", "image/webp"),
        (PDF, "", "application/pdf"),
        (b"Content-Type: x\n\n" + PDF, ".pdf", "application/pdf"),
        (b"A PDF starts with %PDF-1.7", ".md", "text/markdown"),
        (b"BMI,age,height,weight,name\n", ".csv", "text/csv"),
        (b"ID3,name\n", ".csv", "text/csv"),
        ("name".encode("utf-16"), ".tsv", "text/tab-separated-values"),
        (b"<html><script>1</script>", ".html", "text/plain"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', ".svg", "text/plain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_content_decides_the_format(data, extension, expected):
    assert recognise(BytesIO(data), extension).media_type == expected


def pixel_bomb():
    data = make.picture()
    header = b"IHDR" + (30_000).to_bytes(4) * 2 + data[24:29]
    return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]


def zip_bomb():
    """Only its directory says so, which is all that may be read of it."""
    size = DOCX.index(b"PK\x01\x02") + 24
    return DOCX[:size] + (2**31).to_bytes(4, "little") + DOCX[size + 4 :]


BAD = {
    "empty.pdf": (b"", "is empty"),
    "blank.txt": (b"\xef\xbb\xbf\r\n", "is empty"),
    "error-page.PDF": (b"<html>Not found</html>", "is named .pdf but is not a PDF file"),
    "report.png": (PDF, "is named .png but holds PDF; rename it to end in .pdf"),
    "table.csv": (make.xlsx({"A": {}}), "holds XLSX"),
    "locked.pdf": (make.pdf("", trailer=make.PDF_PASSWORD), "is encrypted"),
    "locked.xlsx": (make.compound("EncryptedPackage"), "is encrypted"),
    "old.doc": (make.compound("WordDocument"), "save it as DOCX"),
    "half.pdf": (PDF[:60], "is damaged"),
    "half.docx": (DOCX[:-40], "is damaged"),
    "half.png": (make.picture(size=(900, 900))[:200], "is damaged"),
    "files.zip": (make.zipped({"a.txt": "a"}), "is an archive"),
    "talk.pptx": (make.zipped({"[Content_Types].xml": ""}), "export it as PDF"),
    "photo.heic": (b"\0\0\0\x18ftypheic", "save it as JPEG"),
    "program": (b"\x7fELF\x02\0\0\0\xf0\xff", "is not a supported kind"),
    "western.csv": ("item\nTea,£3".encode("cp1252"), "not valid UTF-8 at line 2; save it as"),
    "unmarked.txt": ("some text".encode("utf-16-le"), "UTF-16 without a byte order mark"),
    "bomb.docx": (zip_bomb(), "unpacks to more than 400 MB"),
    "laughs.docx": (make.docx("&a;", '<!DOCTYPE d [<!ENTITY a "ha">]>'), "XML entities"),
    "bomb.png": (pixel_bomb(), "30,000 by 30,000 pixels"),
    "far.xlsx": (make.xlsx({"A": {"A1": 1, "XFD1048576": 2}}), "stray cell"),
    "aborts.xlsx": (make.xlsx({"A": {"A1": 1, "BZ900000": 2}}), "stray cell"),
    "locked.xls": (make.compound("Workbook"), "is encrypted or damaged"),
}


@pytest.fixture
async def extractor():
    extractor = Extractor(at_once=1)
    yield extractor
    await extractor.close()


@pytest.mark.parametrize("name", BAD)
async def test_a_bad_file_is_refused_with_its_cause(name, extractor, tmp_path):
    data, cause = BAD[name]
    (tmp_path / "upload").write_bytes(data)
    with pytest.raises(Unreadable, match=cause):
        await extractor.read(tmp_path / "upload", name)


async def test_only_a_recording_may_pass_25_mb(extractor, tmp_path):
    path = tmp_path / "upload"
    path.write_bytes(WEBM)
    os.truncate(path, formats.MAX_FILE_BYTES + 1)
    assert await extractor.read(path, "メモ\0") == Reading(formats.WEBM)
    path.write_bytes(PDF)
    os.truncate(path, formats.MAX_FILE_BYTES + 1)
    with pytest.raises(Unreadable, match="is larger than 25 MB"):
        await extractor.read(path, "a.pdf")


@pytest.fixture
def stuck(tmp_path, monkeypatch):
    """A file whose library hangs, once it has said which process it is in."""
    (tmp_path / "pypdfium2.py").write_text(
        "import os, signal\n"
        f"os.symlink(str(os.getpid()), {str(tmp_path / 'pid')!r})\n"
        "signal.pause()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "stuck.pdf").write_bytes(PDF)
    return tmp_path / "stuck.pdf"


async def reader_of(stuck):
    link = stuck.with_name("pid")
    while not link.is_symlink():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    process = psutil.Process(int(link.readlink().name))
    link.unlink()
    return process


async def test_the_subprocess_is_limited_and_ends_with_its_caller(extractor, stuck, monkeypatch):
    monkeypatch.setenv("ANTIPHON_SECRET_KEY", "hush")
    first, second, third = (asyncio.create_task(extractor.read(stuck, "a.pdf")) for _ in range(3))
    process = await reader_of(stuck)
    assert "hush" not in process.environ().values()
    assert process.nice() == 19
    assert process.rlimit(psutil.RLIMIT_AS) == (2**30, 2**30)
    assert process.rlimit(psutil.RLIMIT_CPU) == (30, 31)
    readers = [p for p in psutil.Process().children() if "infra.extraction.child" in p.cmdline()]
    assert readers == [process]

    first.cancel()
    following = await reader_of(stuck)
    assert not process.is_running()

    following.send_signal(signal.SIGSEGV)
    with pytest.raises(Unreadable, match=DAMAGED):
        await second

    last = await reader_of(stuck)
    await extractor.close()
    assert not last.is_running()
    with pytest.raises(Unreadable, match="the server is stopping"):
        await third


async def test_time_and_memory_run_out_with_their_own_causes(stuck):
    extractor = Extractor(seconds=0.05)
    with pytest.raises(Unreadable, match="takes too long"):
        await extractor.read(stuck, "a.pdf")
    await extractor.close()
    extractor = Extractor()
    stuck.with_name("pypdfium2.py").write_text("bytes(2**31)")
    with pytest.raises(Unreadable, match="too much memory"):
        await extractor.read(stuck, "a.pdf")
    await extractor.close()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.binary(max_size=20), st.integers(0, 60))
def test_a_broken_answer_is_a_damaged_file(noise, kept):
    whole = b'{"format": ".txt", "note": null, "text": true, "size": 99}\n' + b"a" * 99
    assert answers.receive(BytesIO(whole)).text == "a" * 99
    with pytest.raises(Unreadable, match=DAMAGED):
        answers.receive(BytesIO(whole[:kept] + noise))


def test_an_endless_answer_is_read_only_to_the_limit():
    stream = BytesIO(bytes(answers.MAX_ANSWER_BYTES + 9))
    with pytest.raises(Unreadable, match=DAMAGED):
        answers.receive(stream)
    assert stream.tell() == answers.MAX_ANSWER_BYTES


def test_the_server_loads_no_parser():
    code = "import sys, infra.extraction.extractor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"PIL", "pypdfium2", "python_calamine"}.isdisjoint(loaded)


def test_a_files_subprocess_loads_no_event_loop():
    code = "import sys, infra.extraction.child; print(*sys.modules)"
    assert "asyncio" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
