"""docs/reference, which is written from the schema and the settings."""

import re

from scripts.write_reference import FOLDER, default_of, pages, schema_pages, settings

SAMPLE = """
type Query { "Finds <one>." find("How many." first: Int = 5): [Thing!]! }
"A thing." type Thing { "`<a>` | b" size("In what." unit: Unit): Int @deprecated(reason: "Gone.") }
"A unit." enum Unit { "Metres." M }
"""


def test_the_committed_reference_is_current_and_its_links_lead_to_headings():
    written = pages()
    committed = {path: path.read_text() for path in FOLDER.glob("*.md")}
    stale = [path.name for path in written | committed if written.get(path) != committed.get(path)]
    assert stale == [], "run `make reference`"
    headings = [
        f"{path.name}#{heading.lower()}"
        for path, text in written.items()
        for heading in re.findall(r"^## (.*)", text, re.MULTILINE)
    ]
    assert len(headings) == len(set(headings))
    assert set(re.findall(r"\]\((\w+\.md#\w+)\)", "".join(written.values()))) <= set(headings)


def test_a_schemas_descriptions_defaults_and_deprecations_are_shown():
    written = schema_pages(SAMPLE)
    assert "Finds &lt;one>.\n\nReturns [`[Thing!]!`](objects.md#thing)." in written["queries"]
    assert "| `first` | `Int` | How many. Default: `5`. |" in written["queries"]
    assert "| `size` | `Int` | `<a>` &#124; b **Deprecated:** Gone. |" in written["objects"]
    assert "| `size(unit:)` | [`Unit`](values.md#unit) | In what. |" in written["objects"]
    assert "| `M` | Metres. |" in written["values"]


def test_the_guides_give_the_numbers_and_switches_that_the_code_defaults_to():
    text = "".join(page.read_text() for page in FOLDER.parent.glob("*.md"))
    shapes, compared = settings(), {}
    for names, defaults in re.findall(r"^\| (`ANTIPHON_[^|]*`) \| ([^|]*) \|", text, re.MULTILINE):
        cells = (cell.replace("`", "").split(", ") for cell in (names, defaults))
        for name, said in zip(*cells, strict=False):
            if name in shapes and re.fullmatch(r"[\d.]+|true|false", said):
                compared[name] = said
                assert said == default_of(shapes[name]), name
    assert {"ANTIPHON_RATE_LIMIT", "ANTIPHON_SANDBOX_FILES", "ANTIPHON_SCREENING"} <= set(compared)
