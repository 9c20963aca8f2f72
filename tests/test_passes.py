"""Passes that several callers share."""

import asyncio

import pytest

from infra.passes import Passes


@pytest.mark.parametrize(("failing", "needed"), [(None, 2), (1, 2), (2, 3)])
async def test_those_who_ask_during_a_pass_share_the_next_that_ends_well(failing, needed):
    passes, begun, ends = Passes(), asyncio.Queue(), asyncio.Event()
    count = 0

    async def work():
        nonlocal count
        number = count = count + 1
        begun.put_nowait(number)
        await ends.wait()
        if number == failing:
            raise OSError

    asked = [asyncio.create_task(passes.make("a", work))]
    await begun.get()
    asked += [asyncio.create_task(passes.make("a", work)) for _ in range(5)]
    await passes.make("b", lambda: asyncio.sleep(0))
    assert count == 1
    ends.set()
    results = await asyncio.gather(*asked, return_exceptions=True)
    assert count == needed
    assert [n for n, result in enumerate(results, 1) if result] == ([failing] if failing else [])
