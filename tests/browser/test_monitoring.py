"""The monitoring page: live, narrowed by its calendar, and right after a lost connection."""

import csv
import re

import pytest
from playwright.async_api import expect

from tests.browser.looking import assert_accessible
from tests.support.model_server import Call, Refuse

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.usefixtures("one_day")
async def test_watching_runs_and_narrowing_them_down(owner, model, new_page):
    routine_id = await owner.create_routine("Digest")
    model.script(Refuse(400, MARKUP))
    await owner.run(await owner.run_routine(routine_id))

    page = await new_page(base_url=owner.url)
    sockets, online = [], True

    async def connect(socket):
        if online:
            sockets.append((socket, socket.connect_to_server()))
        else:
            await socket.close()

    await page.route_web_socket("**/graphql", connect)
    await page.goto(f"/monitoring#key={owner.key}")
    badge = page.get_by_role("navigation", name="Main").get_by_role("link", name="Monitoring")
    today = page.locator("[role=gridcell][tabindex='0']")
    runs = page.get_by_role("table", name="Runs").locator("tbody tr")
    await expect(badge).to_have_text("Monitoring1")
    await expect(today).to_have_accessible_name(re.compile("1 run, 1 failed$"))
    await expect(page.get_by_role("table", name="Commonest failures")).to_contain_text(MARKUP)
    await expect(page.get_by_text("95th percentile")).to_be_visible()
    await assert_accessible(page)

    # A run that waits arrives live, and is cancelled from its details.
    model.script(Call("ask_questions", {"questions": [{"id": "q", "text": "Which?"}]}))
    await owner.run_routine(routine_id, input={"shelf": 7})
    await expect(runs).to_contain_text(["Waiting", "Failed"])
    await expect(today).to_have_accessible_name(re.compile("2 runs, 1 failed$"))
    await expect(badge).to_have_text("Monitoring")
    await runs.first.get_by_role("button").click()
    dialog = page.get_by_role("dialog")
    await expect(dialog).to_contain_text('"shelf": 7')
    await assert_accessible(page)
    await dialog.get_by_role("button", name="Cancel run").click()
    await expect(dialog).to_contain_text("Cancelled")
    # Escape would go to the run's toast, if that came after the dialog.
    await dialog.get_by_role("button", name="Close").click()

    # What happens while the socket is down shows afterwards.
    online = False
    for side in sockets[-1]:
        await side.close()
    model.script(Refuse(400, "No."))
    await owner.run(await owner.run_routine(routine_id))
    online = True
    await expect(today).to_have_accessible_name(re.compile("3 runs, 2 failed$"))
    await expect(badge).to_have_text("Monitoring1")
    await expect(runs).to_have_count(3)

    await today.press("ArrowLeft")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("No runs match")).to_be_visible()
    await page.keyboard.press("Shift+End")
    await expect(page.get_by_role("gridcell", selected=True)).to_have_count(8)
    await page.get_by_label("Status").select_option("FAILED")
    await expect(runs).to_have_count(2)
    async with page.expect_download() as started:
        await page.get_by_role("button", name="Export CSV").click()
    exported = (await (await started.value).path()).read_text().splitlines()
    assert [row["status"] for row in csv.DictReader(exported)] == ["FAILED", "FAILED"]
