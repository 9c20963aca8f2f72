"""How much the console and the widget weigh, and how the console copes with long conversations.

Run `python -m benchmarks.web`, with `chromium` on PATH. The server, Postgres and the browser are
real; the model is the tests' stand-in.
"""

import argparse
import asyncio
import gzip
import shutil
import statistics
import tempfile
from pathlib import Path

import aiohttp
from playwright.async_api import async_playwright

from tests.support.model_server import ModelServer, Pause
from tests.support.servers import Process, process_environment
from tests.support.stores import postgres_server

MESSAGES = 10_000
TOKENS = 5000
TOKENS_PER_SECOND = 250
OPENINGS = 5
SECTION = """## Part {0}

The **first** thing to know is that `stock` is counted [weekly](https://example.com/{0}), and that
an order takes three days to arrive, unless it is *urgent* or the supplier is closed.

- Count the shelves
- Compare them with the ledger

| Item | Left |
| --- | --- |
| Tea | {0} |

```python
print(sum(item.left for item in stock))
```

"""
NEWEST = f"Part {MESSAGES - 1}"
# Gives the time since navigation began, once the last row has been painted with this text.
PAINTED = """(text) => new Promise((done) => requestAnimationFrame(function look() {
  const row = [...document.querySelectorAll("article")].at(-1);
  const shown = row?.textContent.includes(text)
    && row.checkVisibility({ visibilityProperty: true })
    && row.getBoundingClientRect().top < innerHeight;
  requestAnimationFrame(shown ? () => done(performance.now()) : look);
}))"""
CLICK = f"""async (link, text) => {{
  const began = performance.now();
  link.click();
  return await ({PAINTED})(text) - began;
}}"""
# Trace events have each task's processor time too, which other programs do not lengthen.
TASKS = {"traceConfig": {"includedCategories": ["toplevel", "__metadata"]}}


def report(what, value, unit, target):
    print(f"{what}: {value:,.1f} {unit} (target: under {target:,})")
    return value < target


def kilobytes(bodies):
    return sum(len(gzip.compress(body, 6)) for body in bodies) / 1000


async def first_load(browser, owner, session_id):
    """The page, the time until its newest message shows, and its files. Nothing is cached."""
    page = await browser.new_page()
    responses = []
    page.on("response", lambda response: responses.append(response))
    await page.goto(f"{owner.url}/chat/{session_id}#key={owner.key}")
    took = await page.evaluate(PAINTED, NEWEST)
    return page, took, [await each.body() for each in responses if each.request.method == "GET"]


async def opening(browser, owner):
    """The time from a click in the list of chats until the newest message shows."""
    async with await browser.new_page() as page:
        await page.goto(f"{owner.url}/chat/new#key={owner.key}")
        return await page.get_by_role("link", name="Long").evaluate(CLICK, NEWEST)


async def streaming(page, model):
    """The main thread's tasks, from when the answer is asked for until it is stored."""
    text = "".join(SECTION.format(number) for number in range(100))[: TOKENS * 4]
    steps = []
    for start in range(0, len(text), 4):
        steps += [text[start : start + 4], Pause(1 / TOKENS_PER_SECOND)]
    model.script([*steps, "\n\nThe end."])
    await page.get_by_role("textbox", name="Message").fill("Go on")
    events, ended = [], asyncio.Event()
    devtools = await page.context.new_cdp_session(page)
    devtools.on("Tracing.dataCollected", lambda batch: events.extend(batch["value"]))
    devtools.on("Tracing.tracingComplete", lambda _: ended.set())
    await devtools.send("Tracing.start", TASKS)
    await page.keyboard.press("Enter")
    await page.evaluate(
        """new Promise((done) => setInterval(() => {
          const row = [...document.querySelectorAll("article")].at(-1);
          if (row.querySelector("time") && row.textContent.includes("The end.")) done();
        }, 500))"""
    )
    await devtools.send("Tracing.end")
    await ended.wait()
    main = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "CrRendererMain"}
    return [e for e in events if (e["pid"], e["tid"]) in main and "dur" in e]


async def measure(owner, model, browser):
    texts = [SECTION.format(n) if n % 2 else f"And part {n + 1}?" for n in range(MESSAGES)]
    session_id = await owner.import_session(*texts, title="Long")
    # The first turn on so long an import compacts it, which is not what is being measured.
    short_id = await owner.import_session(*texts[-50:], title="Short")
    times = [await opening(browser, owner) for _ in range(OPENINGS)]
    page, cold, bodies = await first_load(browser, owner, session_id)
    await page.close()
    async with owner.http.get(f"{owner.url}/widget.js", raise_for_status=True) as response:
        widget = await response.read()
    page, _, _ = await first_load(browser, owner, short_id)
    tasks = await streaming(page, model)
    longest = max(task["dur"] for task in tasks) / 1000
    busiest = max(task.get("tdur", 0) for task in tasks) / 1000
    met = [
        report("The widget, gzipped", kilobytes([widget]), "KB", 60),
        report("The console's first load with a chat, gzipped", kilobytes(bodies), "KB", 300),
        report(f"Opening {MESSAGES:,} messages, median", statistics.median(times), "ms", 1000),
        report(f"The longest task while {TOKENS:,} tokens stream", longest, "ms", 50),
    ]
    print(f"The most processor time that any of its {len(tasks):,} tasks took: {busiest:.0f} ms")
    print(f"Loading the whole console on that session, with nothing cached: {cold:,.0f} ms")
    return all(met)


async def trial(settings):
    with postgres_server() as url, tempfile.TemporaryDirectory() as folder:
        async with (
            ModelServer() as model,
            aiohttp.ClientSession() as http,
            async_playwright() as playwright,
        ):
            server = Process(http, Path(folder), process_environment(url, model) | settings)
            browser = await playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            try:
                await server.start()
                return await measure(server.owner, model, browser)
            finally:
                await browser.close()
                await server.end()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web-dir", type=Path, help="a build other than the committed one")
    folder = parser.parse_args().web_dir
    if not asyncio.run(trial({"ANTIPHON_WEB_DIR": str(folder.resolve())} if folder else {})):
        raise SystemExit("Missed a target.")


if __name__ == "__main__":
    main()
