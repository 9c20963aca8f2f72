"""Ways to look at a page: with axe, and in screenshots."""

import os
from pathlib import Path

AXE = Path(__file__).parents[2] / "web" / "node_modules" / "axe-core" / "axe.min.js"
WIDE = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 740}
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => impact === "serious" || impact === "critical")
  .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""


async def painted(page):
    """Waits until what the page has rendered is measured and on the screen."""
    await page.evaluate(_PAINTED)


async def assert_accessible(page):
    """axe finds nothing serious in the page as it is now."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text() + ";null")  # the policy would refuse a script element
    problems = await page.evaluate(_SERIOUS)
    assert not problems, "\n".join(problems)


async def screenshots(page, name):
    """Saves four into the folder that ANTIPHON_TEST_SCREENSHOTS names, if it names one."""
    if not (folder := os.environ.get("ANTIPHON_TEST_SCREENSHOTS")):
        return
    before = page.viewport_size
    for size, viewport in (("wide", WIDE), ("phone", PHONE)):
        await page.set_viewport_size(viewport)
        for scheme in ("dark", "light"):
            await page.emulate_media(color_scheme=scheme)
            await painted(page)
            await page.screenshot(path=f"{folder}/{name}-{size}-{scheme}.png")
    await page.set_viewport_size(before)
    await painted(page)
