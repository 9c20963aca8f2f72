"""The `image` group, against a stand-in for OpenAI's images API."""

import asyncio

import pytest
from aiohttp import web

from engine.tools.image import ImageModel, ImageTools
from infra.errors import StartupError
from infra.model_settings import ModelSettings
from models.tokens import Usage
from tests.support.client import eventually
from tests.support.files import download
from tests.support.model_server import DEFAULT_MODEL, Call
from tests.support.speech_server import refusal
from tests.support.usage import delete_budget, set_budget
from tests.support.web import PICTURE, ImageServer, group, use

KEY = "image-marker-key"
FREE_CHAT = {"model_prices": {DEFAULT_MODEL: "0/0"}}
COD = ("generate_image", {"prompt": "A cod"})


@pytest.fixture
async def painter():
    async with ImageServer() as server:
        yield server


def settings(painter, name, **more):
    return {"image_model": name, "image_base_url": str(painter.url / "v1")} | FREE_CHAT | more


async def chat(owner, name="Painter", **agent):
    agent_id = await owner.create_agent(name, automaticTools=["generate_image"], **agent)
    return await owner.create_session(agentId=agent_id)


async def test_no_picture_is_paid_for_that_could_not_be_kept(start, model, painter, monkeypatch):
    monkeypatch.setattr("services.files.produced.MAX_PRODUCED_FILES", 1)
    owner = (await start(settings(painter, "openai:gpt-image-1"))).owner
    session_id = await chat(owner)
    assert "fileId" in (await use(owner, model, session_id, COD))[0]
    assert "over the limit" in (await use(owner, model, session_id, COD))[0]
    assert len(painter.paths) == 1


async def test_a_picture_is_kept_counted_and_held_to_budgets(start, model, painter):
    chosen = settings(painter, "openai:gpt-image-1", image_api_key=KEY, image_usd_each=0.25)
    owner = (await start(chosen)).owner
    assert await group(owner, "image", await owner.create_agent()) == (True, [COD[0]], None)
    session_id = await chat(owner)

    async def spent():
        return (await owner.session(session_id, "usage { costUsd }"))["usage"]["costUsd"]

    painter.script.append(refusal(429, "Slow down."))
    (made,) = await use(owner, model, session_id, COD)
    assert (made["name"], made["mediaType"]) == ("picture.png", "image/png")
    assert (await download(owner, made["fileId"]))[:2] == (200, PICTURE)
    assert (await download(await owner.guest(), made["fileId"]))[0] == 404
    assert (painter.keys, await spent()) == ([f"Bearer {KEY}"] * 2, 0.25)

    for answer, said in (
        (refusal(500, f"No luck with {KEY}."), "No luck with [removed]."),
        (web.Response(text="<html>"), "Check its base URL"),
        (web.json_response({"data": [{"url": str(painter.url)}]}), "in Base64"),  # and billed
    ):
        painter.script.append(answer)
        assert said in (await use(owner, model, session_id, COD))[0]
    (odd,) = await use(owner, model, session_id, (COD[0], COD[1] | {"size": "100x100"}))
    assert "Supported values" in odd
    assert (len(painter.paths), await spent()) == (6, 0.5)

    reached, over = asyncio.Event(), asyncio.Event()

    async def stall(request):
        reached.set()
        await over.wait()
        return web.Response()

    async def counted():
        return await spent() == 0.75

    painter.script.append(stall)
    model.script(Call(*COD))
    await owner.send("Go", sessionId=session_id)
    await reached.wait()
    await owner.stop(session_id)
    await eventually(counted)
    over.set()
    await owner.at_rest(session_id)
    assert (await owner.calls(session_id))[-1]["state"] == "UNKNOWN"  # as for any write

    model.script(Call(*COD))
    turn = await owner.ask("Go", sessionId=await chat(owner, "Thrifty", costBudget=0.2))
    assert turn["error"]["code"] == "COST_BUDGET_REACHED"

    # The budget runs out while the call waits for its approval.
    session_id = await owner.create_session(agentId=await owner.create_agent("Asking"))
    await use(owner, model, session_id, COD)
    await set_budget(owner, 0, unit="USD")
    await owner.decide(*await owner.approvals(session_id))
    await owner.at_rest(session_id)
    assert "budget" in (await owner.calls(session_id))[-1]["result"]
    assert len(painter.paths) == 8


async def test_a_model_without_a_price_draws_only_where_no_cost_is_limited(start, model, painter):
    owner = (await start(settings(painter, "openai:dall-e-3"))).owner
    session_id, thrifty = await chat(owner), await chat(owner, "Thrifty", costBudget=5)
    assert "ANTIPHON_IMAGE_USD_EACH" in (await use(owner, model, thrifty, COD))[0]
    budget = await set_budget(owner, 5, unit="USD")
    assert "ANTIPHON_IMAGE_USD_EACH" in (await use(owner, model, session_id, COD))[0]
    await delete_budget(owner, budget["id"])
    (made,) = await use(owner, model, session_id, COD)
    assert made["size"] == len(PICTURE)
    assert painter.keys == [None]  # and so not the chat model's
    used = (await owner.session(session_id, "usage { costUsd estimated }"))["usage"]
    assert used == {"costUsd": None, "estimated": True}


async def test_there_is_no_model_until_one_is_chosen():
    (found,) = await ImageTools(None, ModelSettings(openai_api_key=KEY)).grantables(None, "", None)
    assert "ANTIPHON_IMAGE_MODEL" in found.problem and not found.tools
    for wrong, cause in (
        ({"image_model": "gpt-image-1"}, "provider:name"),
        ({"image_model": "openai:gpt-image-1"}, "OPENAI_API_KEY"),
        ({"image_model": "anthropic:claude"}, "cannot make pictures"),
        ({"image_model": "openai:a", "image_api_key": KEY}, "ANTIPHON_IMAGE_BASE_URL"),
        ({"image_base_url": "http://images.test"}, "openai:name"),
    ):
        with pytest.raises(StartupError, match=cause):
            ImageTools(None, ModelSettings(**wrong))
    listed = ImageModel("openai:gpt-image-1", ModelSettings(openai_api_key=KEY))
    assert await listed.cost(Usage(10, 4160)) == pytest.approx(0.166, abs=0.001)

    demo = ImageModel("offline:demo", ModelSettings())
    cod, eel = await demo.draw("A cod", "9999x100"), await demo.draw("An eel", "9999x100")
    assert (cod.extension, await demo.cost(cod.usage)) == ("png", 0)
    assert cod.content != eel.content
