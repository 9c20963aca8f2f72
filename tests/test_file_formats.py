"""What a model gets to read, or see, of each kind of file."""

import random
from decimal import Decimal
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from infra.extraction import child, pictures
from infra.extraction.cells import shown
from infra.extraction.extractor import Extractor
from infra.extraction.formats import MAX_TEXT_CHARACTERS
from tests.support import sample_files as make
from tests.support.sample_files import paragraph, printed


def read(data):
    return child.read(BytesIO(data), "")


async def test_each_kind_comes_back_whole_from_the_subprocess(tmp_path):
    extractor = Extractor()
    for data in (
        "名前\n".encode(),
        make.pdf(printed("One"), make.SCAN),
        make.docx(paragraph("Один")),
        make.xlsx({"A": {"A1": 1}}),
        make.picture("JPEG"),
    ):
        (tmp_path / "upload").write_bytes(data)
        assert await extractor.read(tmp_path / "upload", "файл") == read(data)
    await extractor.close()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_text_loses_only_its_mark_and_what_postgres_cannot_hold(encoding):
    reading = read('\ufeffReport\r\n\r\nимя;額\r"a;b";1,50\0\n'.encode(encoding))
    assert (reading.text, reading.note) == ('Report\n\nимя;額\n"a;b";1,50\ufffd\n', None)


def test_long_text_is_cut_between_lines_and_says_so():
    assert read(b"a" * MAX_TEXT_CHARACTERS).note is None
    reading = read(b"123456\n" * 300_000)
    assert set(reading.text.split("\n")) == {"123456"}
    assert MAX_TEXT_CHARACTERS - 7 < len(reading.text) <= MAX_TEXT_CHARACTERS
    assert "cut at the limit of 2,000,000 characters" in reading.note
    wide = {f"A{row}": "x" * 30_000 for row in range(1, 70)}
    note = read(make.xlsx({"Whole": {"A1": 1}, "Long": wide, "Last": {"A1": 1}})).note
    assert note.endswith("incomplete or missing: Long, Last.")


def test_a_pdf_has_page_marks_and_names_its_scanned_pages():
    stamped = f"{make.SCAN} {printed('Copy')}"
    reading = read(make.pdf(printed("A well-", "known fact"), make.SCAN, stamped, "", make.SCAN))
    assert reading.text == (
        "[Page 1]\nA well-\nknown fact\n[Page 2]\n[Page 3]\nCopy\n[Page 4]\n[Page 5]"
    )
    assert reading.note == "No text could be read from the scans or pictures on pages 2-3, 5."
    scan = read(make.picture("PDF"))
    assert scan.text == ""
    assert scan.note.startswith("This PDF has no text.")


def test_a_pdf_gives_its_form_values_and_comments_but_no_nonsense():
    marks = ["/Widget/FT/Tx/T(city)/V(K\xf6ln)", "/Text/Contents(Check this)"]
    text = read(make.pdf(printed("City:"), annotations=marks)).text
    assert text == "[Page 1]\nCity:\n[Field city: Köln]\n[Comment: Check this]"
    glyphs = "/Type1/BaseFont/Helvetica/Encoding<</Differences[1/g1/g2/g3/g4]>>"
    reading = read(make.pdf(printed("\1\3\4\1\3\4"), font=glyphs))
    assert reading.text == ""
    assert "page 1 is left out, because its fonts" in reading.note


def test_a_docx_reads_in_order_with_all_that_surrounds_its_body():
    def item(text, level=0, list=1):
        return paragraph(text, f'<numPr><ilvl w:val="{level}"/><numId w:val="{list}"/></numPr>')

    def level(depth, format, text):
        return f'<lvl w:ilvl="{depth}"><numFmt w:val="{format}"/><lvlText w:val="{text}"/></lvl>'

    box = f"<txbxContent>{paragraph('Aside')}</txbxContent>"
    body = [
        paragraph("Umfang", '<pStyle w:val="berschrift2"/>'),
        *(item("One"), item("Sub", 1), item("Dot", 2), item("Two"), item("Sub", 1)),
        item("Anew", list=2),
        f'<tbl><tr><tc><tcPr><gridSpan w:val="2"/></tcPr>{paragraph("a|b")}</tc></tr><tr><tc><p/>'
        f"</tc><sdt><sdtContent><tc>{paragraph('c')}{paragraph('d')}</tc></sdtContent></sdt>"
        "</tr></tbl>",
        "<p><del><r><delText>9</delText></r></del><ins><r><t>10</t></r></ins>"
        '<r><rPr><vertAlign w:val="superscript"/></rPr><t>6</t></r>'
        '<r><footnoteReference w:id="2"/><tab/><instrText>PAGE</instrText></r>'
        '<hyperlink r:id="link"><r><t>terms</t></r></hyperlink><r><drawing><blip/></drawing>'
        f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></r></p>",
    ]
    data = make.docx(
        "".join(body),
        styles='<style w:styleId="berschrift2"><name w:val="heading 2"/></style>',
        numbering=f'<abstractNum w:abstractNumId="0">{level(0, "upperRoman", "%1.")}'
        f"{level(1, 'lowerLetter', '%1.%2)')}{level(2, 'bullet', 'o')}</abstractNum>"
        '<num w:numId="1"><abstractNumId w:val="0"/></num>'
        '<num w:numId="2"><abstractNumId w:val="0"/>'
        '<lvlOverride w:ilvl="0"><startOverride w:val="4"/></lvlOverride></num>',
        header=paragraph("Draft"),
        footer=paragraph("Internal"),
        footnotes='<footnote w:id="0"><p/></footnote>'
        f'<footnote w:id="2">{paragraph("Net")}</footnote>',
        comments=f'<comment w:id="1" w:author="Legal">{paragraph("Agreed")}</comment>',
    )
    reading = read(data)
    assert reading.text.split("\n") == [
        "[Page header: Draft]",
        "## Umfang",
        *("I. One", "  I.a) Sub", "    - Dot", "II. Two", "  II.a) Sub", "IV. Anew"),
        *("| a\\|b |  |", "| --- | --- |", "|  | c<br>d |", ""),
        "10^6[^2]\t[terms](https://example.com/terms)",
        "[Text box: Aside]",
        "[^2]: Net",
        "[^comment-1]: Legal: Agreed",
        "[Page footer: Internal]",
    ]
    assert reading.note == "Left out: pictures, text deleted in tracked changes."


def test_cells_read_as_people_see_them():
    cells = [
        (3.0, "3"),
        (0.1 + 0.2, "0.3"),
        (100.1 - 100, "0.1"),
        (123456789012.34, "123456789012.34"),
        (4111111111111111, "4111111111111111"),
        ((45123, "dd/mm/yyyy"), "2023-07-16"),
        ((45123 + 1 / 3, "m/d/yy h:mm"), "2023-07-16 08:00"),
        ((0.5 + 10 / 86400, "h:mm:ss"), "12:00:10"),
        ((1.5, "[h]:mm"), "36:00"),
        ((0.07, "0%"), "7%"),
        ((0.155, "0%"), "15.5%"),
        ((501, "00000"), "00501"),
        ((1234.5, "#,##0.00\\ [$€-407]"), "1234.50 €"),
        ((-5, '_("$"* #,##0.00_);[Red]\\(0.00\\)'), "-$5.00"),
        ((2500000, '0.0,,"M"'), "2500000"),
        ((0.5, "# ?/?"), "0.5"),
        (['t="b"', "<v>1</v>"], "TRUE"),
        (['t="e"', "<f>1/0</f><v>#DIV/0!</v>"], "#DIV/0!"),
        (["", "<f>1-1</f><v>0</v>"], "0"),
        ('a, "b"\nc', '"a, ""b""\nc"'),
    ]
    reading = read(make.xlsx({"A": {f"A{n}": cell for n, (cell, _) in enumerate(cells, 1)}}))
    assert reading.text == "\n".join(["[Sheet: A]", *(text for _, text in cells)])
    assert reading.note is None


@settings(derandomize=True, deadline=None)
@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(["", "0", "#,##0.00", "000.0"]))
def test_no_format_changes_a_typed_number(number, number_format):
    assert Decimal(shown(float(number), number_format)) == number


def test_every_sheet_keeps_its_layout_and_its_uncalculated_formulas():
    total = ["", "<f>SUM(B4:C4)</f><v/>"]
    sales = {"B2": "Title", "B4": 1, "C4": 2, "AA4": total, "A900": total}
    reading = read(make.xlsx({"売上": sales, "Old": {}}, hidden=["Old"]))
    assert reading.text.split("\n") == [
        *("[Sheet: 売上]", "", ",Title", "", f",1,2{',' * 24}=SUM(B4:C4)"),
        *("[Rows 5 to 899 are empty]", "=SUM(B4:C4)", "[Sheet: Old, hidden]", "[Empty]"),
    ]
    assert reading.note.startswith("Formulas that were saved without a result")
    row = (
        '<table:table-row><table:table-cell office:value-type="float" office:value="3"/>'
        '<table:table-cell office:value-type="date" office:date-value="2023-07-16"/>'
        "</table:table-row>"
    )
    assert read(make.ods(row)).text == "[Sheet: One]\n3,2023-07-16"


def seen(data):
    return Image.open(BytesIO(read(data).picture.data))


def test_a_photo_is_upright_small_bare_and_the_same_each_time():
    photo = Image.new("RGB", (4200, 2100), "blue")
    photo.paste("red", (0, 0, 2100, 2100))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "private"})
    data = make.saved(photo, "JPEG", exif=exif, comment="private", xmp=b"private")
    picture = read(data).picture
    assert (picture.media_type, picture.width, picture.height) == ("image/jpeg", 1000, 2000)
    assert Image.open(BytesIO(picture.data)).getpixel((900, 100))[0] > 240
    assert b"private" not in picture.data
    assert read(data).picture == picture


def test_a_screenshot_keeps_every_pixel_and_noise_is_made_to_fit(monkeypatch):
    screen = Image.new("RGB", (1920, 200), "white")
    ImageDraw.Draw(screen).text((5, 5), "Small print", "navy")
    assert seen(make.saved(screen, "PNG")).tobytes() == screen.tobytes()
    monkeypatch.setattr(pictures, "MAX_BYTES", 9000)
    noise = Image.frombytes("RGB", (300, 300), random.Random(1).randbytes(270_000))
    assert len(read(make.saved(noise, "PNG")).picture.data) <= 9000
    assert "small print may be illegible" in read(make.picture(size=(100, 5000))).note


@pytest.mark.parametrize(("ink", "ground"), [("black", (255,) * 3), ("white", (51,) * 3)])
def test_transparency_gets_a_ground_that_shows_the_drawing(ink, ground):
    logo = Image.new("RGBA", (9, 9))
    logo.paste(ink, (3, 3, 6, 6))
    assert seen(make.saved(logo, "PNG")).getpixel((0, 0)) == ground


def test_other_formats_and_colour_modes_keep_their_look():
    others = [make.picture(format) for format in ("GIF", "WEBP", "AVIF", "BMP", "TIFF")]
    for data in (*others, make.picture("JPEG", mode="CMYK", colour=(0, 255, 255, 0))):
        assert seen(data).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=5)
    deep = Image.new("I;16", (2, 1), 65535)
    deep.putpixel((0, 0), 32768)
    assert seen(make.saved(deep, "PNG")).getpixel((0, 0)) == pytest.approx((127,) * 3, abs=1)
    film = make.picture("GIF", save_all=True, append_images=[Image.new("RGB", (40, 20))])
    assert read(film).note == "Only the first of its frames or pages is shown."
