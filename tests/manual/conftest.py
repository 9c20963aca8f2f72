"""Runs the examples of a page in docs/, and fails if one of its operations was left out."""

import asyncio
import os
import re
import shutil
import textwrap

import pytest

from tests.support.client import ApiError
from tests.support.commands import ended, running
from tests.test_docs import ROOT


class Page:
    def __init__(self, name):
        text = (ROOT / "docs" / f"{name}.md").read_text()
        found = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
        self.left = [(language, textwrap.dedent(block)) for language, block in found]

    def take(self, words, swap=None, language="graphql"):
        """The first unused example with these words. `swap` fills in its placeholders."""
        found = next(each for each in self.left if each[0] == language and words in each[1])
        self.left.remove(found)
        text = found[1]
        for shown, ours in (swap or {}).items():
            assert shown in text
            text = text.replace(shown, ours)
        return text

    async def run(self, client, words, swap=None, /, **variables):
        """The value of the only root field, or a list of them all."""
        result = await client.raw(self.take(words, swap), **variables)
        if "errors" in result:
            raise ApiError(result["errors"])
        values = list(result["data"].values())
        return values if values[1:] else values[0]

    async def shell(self, words, swap=None, cwd=None, **env):
        if os.environ.get("CI") != "true" and not shutil.which("curl"):
            self.left.clear()  # so that a skipped page does not also fail
            pytest.skip("needs curl")
        script = self.take(words, swap, "sh")
        async with asyncio.timeout(60), running("sh", "-ec", script, env=env, cwd=cwd) as process:
            done = await ended(process)
        assert done.status == 0, done.err
        return done.out


@pytest.fixture
def guide():
    opened = []

    def open_page(name):
        opened.append(Page(name))
        return opened[-1]

    yield open_page
    assert [text for page in opened for kind, text in page.left if kind == "graphql"] == []
