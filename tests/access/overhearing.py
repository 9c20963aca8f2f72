"""Strangers keep their own streams open while the holder works in private."""

import asyncio
import json
from contextlib import AsyncExitStack

from tests.access.documents import document
from tests.access.rules import OK, RULES, STRANGERS
from tests.support.client import eventually


async def overhear(trial):
    world = trial.world
    ids, holder = world.ids, world.clients["holder"]
    rules = [rule for rule in RULES if rule.kind == "subscription" and not rule.names]
    streams = {}

    async def heard(field, who, id):
        async def read():
            return id in json.dumps(streams[field, who].events)

        await eventually(read)

    async with AsyncExitStack() as stack:
        for rule in rules:
            for who in ["holder", *(who for who in STRANGERS if rule.expected[who] == OK)]:
                opening = world.clients[who].subscribe(document(rule, {}, frozenset({"versions"})))
                streams[rule.field, who] = stream = await stack.enter_async_context(opening)
                await stream.next()
                stack.callback(asyncio.create_task(stream.rest()).cancel)

        await holder.ask("Again", sessionId=ids["failed_session"])
        await heard("inboxChanged", "holder", ids["failed_session"])
        await heard("activityChanged", "holder", await holder.run_routine(ids["routine"]))
        # Once a stranger has heard of something later, they would have heard of those too.
        for who in ("member", "guest", "outside", "owner"):
            session_id = world.own[who, "own_session"]
            await world.clients[who].ask("Hi", sessionId=session_id)
            await heard("inboxChanged", who, session_id)
        run_id = await holder.run_routine(ids["open_routine"])
        for who in ("member", "key", "owner"):
            await heard("activityChanged", who, run_id)

    for rule in rules:
        for who in STRANGERS:
            if stream := streams.get((rule.field, who)):
                trial.check_for_leaks(rule, who, json.dumps(stream.events))
