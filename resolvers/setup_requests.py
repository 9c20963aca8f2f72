"""Fields about the cards on which agents ask for keys and connections."""

from collections.abc import Callable
from typing import Any

import strawberry

from schema.common import Node
from schema.context import Fetch, Info, acting
from schema.fields import Input
from schema.setup_requests import AnswerSetupRequestInput, SetupRequest, SetupRequestPayload
from services.setup_requests.answering import answer_setup_request
from services.waits import waits_by_id

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "stp": (waits_by_id, SetupRequest.of),
}


@strawberry.type
class SetupRequestMutations:
    @strawberry.mutation(
        description="Stores a card's keys, all or none, and starts a turn that is told only which "
        "items now exist. Connect its servers first. With no `values` it declines the keys."
    )
    async def answer_setup_request(
        self, info: Info, input: Input[AnswerSetupRequestInput]
    ) -> SetupRequestPayload:
        values = [(each.item_id, each.value) for each in input.values or ()]
        answered = await answer_setup_request(*acting(info), input.setup_request_id, values)
        return SetupRequestPayload(setup_request=SetupRequest.of(answered))
