"""Files of each accepted kind, made on the spot."""

from io import BytesIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

OFFICE = "http://schemas.openxmlformats.org"
RELATIONS = f"{OFFICE}/officeDocument/2006/relationships"
SHEETS = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
WORDS = (
    f'xmlns="{OFFICE}/wordprocessingml/2006/main" xmlns:w="{OFFICE}/wordprocessingml/2006/main" '
    f'xmlns:r="{RELATIONS}" xmlns:mc="{OFFICE}/markup-compatibility/2006"'
)
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
PDF_PASSWORD = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


def zipped(parts):
    out = BytesIO()
    with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return out.getvalue()


def saved(image, format, **options):
    out = BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def picture(format="PNG", size=(40, 20), colour="red", mode="RGB", **options):
    return saved(Image.new(mode, size, colour), format, **options)


def printed(*lines):
    """The content of a PDF page."""
    return "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line})'" for line in lines) + " ET"


def pdf(*pages, font="/Type1/BaseFont/Helvetica", annotations=(), trailer=""):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    marks = " ".join(f"{3 + 2 * len(pages) + n} 0 R" for n in range(len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{f'/AcroForm<</Fields[{marks}]>>' if marks else ''}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
    ]
    for content in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Annots[{marks}]/Resources<</Font<</F<</Type/Font/Subtype{font}>>>>>>>>",
            f"<</Length {len(content)}>>stream\n{content}\nendstream",
        ]
    objects += [f"<</Type/Annot/Rect[0 0 9 9]/Subtype{each}>>" for each in annotations]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{end}".encode("latin-1")


def _relations(targets):
    links = "".join(
        f'<Relationship Id="{id}" Type="{RELATIONS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for id, (kind, target) in targets.items()
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{links}</Relationships>'


def paragraph(text, properties=""):
    return f"<p><pPr>{properties}</pPr><r><t>{escape(text)}</t></r></p>"


def docx(body, prologue="", **parts):
    targets = {kind: (kind, f"{kind}.xml") for kind in parts}
    targets["link"] = ("hyperlink", "https://example.com/terms")
    return zipped(
        {
            "_rels/.rels": _relations({"main": ("officeDocument", "word/document.xml")}),
            "word/document.xml": f"{prologue}<document {WORDS}><body>{body}</body></document>",
            "word/_rels/document.xml.rels": _relations(targets),
        }
        | {f"word/{kind}.xml": f"<{kind} {WORDS}>{xml}</{kind}>" for kind, xml in parts.items()}
    )


def xlsx(sheets, hidden=()):
    """Cells by place: text, a number, (number, format), or [attributes, XML]. Rows in order."""
    codes = ["General"]
    parts, listed = {}, ""
    for number, (name, cells) in enumerate(sheets.items(), 1):
        rows = {}
        for place, value in cells.items():
            if isinstance(value, str):
                value = ['t="inlineStr"', f"<is><t>{escape(value)}</t></is>"]
            elif isinstance(value, tuple):
                codes.append(value[1])
                value = [f's="{len(codes) - 1}"', f"<v>{value[0]}</v>"]
            elif not isinstance(value, list):
                value = ["", f"<v>{value}</v>"]
            row = rows.setdefault("".join(filter(str.isdigit, place)), [])
            row.append(f'<c r="{place}" {value[0]}>{value[1]}</c>')
        data = "".join(f'<row r="{n}">{"".join(row)}</row>' for n, row in rows.items())
        parts[f"xl/worksheets/{number}.xml"] = (
            f"<worksheet {SHEETS}><sheetData>{data}</sheetData></worksheet>"
        )
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="s{number}"/>'
    formats = "".join(
        f'<numFmt numFmtId="{164 + n}" formatCode="{escape(code, {chr(34): "&quot;"})}"/>'
        for n, code in enumerate(codes)
    )
    styles = "".join(f'<xf numFmtId="{164 + n}"/>' for n in range(len(codes)))
    targets = {f"s{n}": ("worksheet", f"worksheets/{n}.xml") for n in range(1, len(sheets) + 1)}
    return zipped(
        parts
        | {
            "_rels/.rels": _relations({"main": ("officeDocument", "xl/workbook.xml")}),
            "xl/workbook.xml": f"<workbook {SHEETS}><sheets>{listed}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": _relations(targets),
            "xl/styles.xml": f"<styleSheet {SHEETS}><numFmts>{formats}</numFmts>"
            f"<cellXfs>{styles}</cellXfs></styleSheet>",
        }
    )


def ods(rows):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<office:document-content xmlns:office="{space}:office:1.0" '
            f'xmlns:table="{space}:table:1.0"><office:body><office:spreadsheet>'
            f'<table:table table:name="One">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def compound(stream):
    """A stand-in for Office's older container: its signature, and the name of one stream."""
    start = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1024, b"\0")
    return start + stream.encode("utf-16-le").ljust(128, b"\0")
