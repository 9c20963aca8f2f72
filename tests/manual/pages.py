"""The fenced blocks of every Markdown file, and the claims that tests make on them."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache, wraps

import pytest
from markdown_it import MarkdownIt

from tests.manual.shell import run_script
from tests.support.client import ApiError
from tests.test_docs import ROOT

_FOLDERS = ("", "docs/**/", "examples/*/", "benchmarks/**/", "web/", "web/*/")


@dataclass(frozen=True)
class Block:
    page: str  # such as "forks" for docs/forks.md, or "web/README"
    line: int
    language: str
    text: str


def page_names():
    paths = [path for folder in _FOLDERS for path in ROOT.glob(f"{folder}*.md")]
    return sorted(str(path.relative_to(ROOT))[:-3].removeprefix("docs/") for path in paths)


@cache
def blocks_of(page):
    path = next(path for path in (ROOT / f"docs/{page}.md", ROOT / f"{page}.md") if path.exists())
    tokens = MarkdownIt().disable("inline").parse(path.read_text())
    code = [token for token in tokens if token.type in ("fence", "code_block")]
    return [Block(page, token.map[0] + 1, token.info, token.content) for token in code]


def claimed_by(claim):
    """A claim is `page`, `page:language` or `page:words that the block holds`."""
    page, _, part = claim.partition(":")
    blocks = blocks_of(page)
    found = [each for each in blocks if each.language == part]
    found = found or [each for each in blocks if part in each.text]
    assert found, f"No example fits {claim!r}."
    return found


def claims(*wanted):
    """The test gets these blocks from `guide`, and fails unless it takes them all."""

    def decorate(test):
        @wraps(test)
        async def taking_all(**fixtures):
            await test(**fixtures)
            pages = map(fixtures["guide"], {claim.partition(":")[0] for claim in wanted})
            left = [block for page in pages for block in page.left]
            assert not left, f"Claimed, but not run: {left}"

        taking_all.claims = wanted
        return taking_all

    return decorate


class Page:
    def __init__(self, blocks):
        self.left = blocks

    def take(self, words, swap=None, language="graphql"):
        """The first unused example with these words. `swap` fills in its placeholders."""
        found = [each for each in self.left if each.language == language and words in each.text]
        assert found, f"No claimed example in {language} has {words!r}."
        self.left.remove(found[0])
        text = found[0].text
        if swap:
            assert [shown for shown in swap if shown not in text] == []
            text = re.sub("|".join(map(re.escape, swap)), lambda shown: str(swap[shown[0]]), text)
        return text

    async def run(self, client, words, swap=None, /, **variables):
        """The value of the only root field, or a list of them all."""
        result = await client.raw(self.take(words, swap), **variables)
        if "errors" in result:
            raise ApiError(result["errors"])
        values = list(result["data"].values())
        return values if values[1:] else values[0]

    async def shell(self, words, swap=None, cwd=None, **env):
        script = self.take(words, swap, "sh")
        if "curl" in script and os.environ.get("CI") != "true" and not shutil.which("curl"):
            pytest.skip("needs curl")
        return await run_script(script, cwd, **env)


@pytest.fixture
def guide(request):
    """Opens a page, of which it holds what the test has claimed."""
    claimed = {block for claim in request.function.claims for block in claimed_by(claim)}
    return cache(lambda page: Page([block for block in blocks_of(page) if block in claimed]))
