"""One Chromium for all browser tests, and pages that fail a test on any error of theirs."""

import asyncio
import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from tests.browser.looking import AXE, WIDE
from tests.support.client import PATIENCE_SECONDS

_FLAGS = [
    "--headless",
    "--no-sandbox",  # its sandbox does not start as root, or in most containers
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--remote-debugging-port=0",
]
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
  reportError(new Error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI}`)))"""
_DAY_SECONDS = 86_400
_LONGEST_TEST_SECONDS = 180


def pytest_itemcollected(item):
    """Each is a long story, which a busy machine draws out, and some first wait for midnight."""
    item.add_marker(pytest.mark.timeout(2 * _LONGEST_TEST_SECONDS))


@pytest.fixture
async def one_day():
    """For a test that counts by the day or the month: it does not start just before UTC's ends."""
    left = -time.time() % _DAY_SECONDS
    if left < _LONGEST_TEST_SECONDS:
        await asyncio.sleep(left)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """Its address. Each test has an event loop of its own, and so connects anew."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and AXE.exists()):
        lacking = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        lacking("browser tests need `chromium` on PATH, and Node.js with `npm ci` run in web/")
    folder = tmp_path_factory.mktemp("chromium")
    command = [program, *_FLAGS, f"--user-data-dir={folder}", "about:blank"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("DevTools listening"))
            process.stderr.close()  # a pipe that nobody reads would fill, and stall it
            yield line.split()[-1]
        finally:
            process.terminate()


@pytest.fixture
def web_dir():
    """The committed build, unless a developer names another."""
    committed = Path(__file__).parents[2] / "server" / "static"
    return os.environ.get("ANTIPHON_TEST_WEB_DIR", str(committed))


@pytest.fixture
def start(start, web_dir):
    return partial(start, web_dir=web_dir)


@pytest.fixture
def spawn(spawn, web_dir):
    return partial(spawn, ANTIPHON_WEB_DIR=web_dir)


@pytest.fixture
async def new_page(chromium):
    """Opens a blank page in a browser profile of its own."""
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    errors, contexts = [], []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)

        async def open_page(**options):
            usual = {"viewport": WIDE, "locale": "en-US", "reduced_motion": "reduce"}
            context = await browser.new_context(**usual | options)
            contexts.append(context)
            context.set_default_timeout(PATIENCE_SECONDS * 1000)
            context.on("weberror", lambda event: errors.append(event.error))
            await context.add_init_script(_REPORT_VIOLATIONS)
            return await context.new_page()

        yield open_page
        for context in contexts:
            await context.close()
    assert errors == []


@pytest.fixture
def console(new_page):
    """Opens the console, signed in with a test client's key. `page.goto` then takes a path."""

    async def open_console(client, path="/", **options):
        page = await new_page(base_url=client.url, **options)
        await page.goto(f"{path}#key={client.key}")
        await expect(page.get_by_role("navigation", name="Main")).to_be_visible()
        return page

    return open_console


@pytest.fixture
async def page(owner, console):
    return await console(owner)
