"""Fields about whole setups, and their templates."""

from typing import Annotated

import strawberry

from models.agents import DefinitionKind
from schema.context import Info, acting
from schema.fields import Input, about, or_none
from schema.routines import DefinitionPayload, present_definition
from schema.setups import ApplySetupInput, Template
from services.setups import apply_setup
from services.templates import offered_templates


@strawberry.type
class SetupQueries:
    @strawberry.field(description="The templates whose needs the workspace meets. Not for guests.")
    async def templates(
        self,
        info: Info,
        kind: Annotated[DefinitionKind | None, about("Omit it for both.")] = strawberry.UNSET,
    ) -> list[Template]:
        return [Template.of(each) for each in await offered_templates(*acting(info), or_none(kind))]


@strawberry.type
class SetupMutations:
    @strawberry.mutation(
        description="Writes a definition, its schedule and its triggers, all or nothing. It "
        "switches nothing on: a new agent is a DRAFT, and a new schedule or trigger is off."
    )
    async def apply_setup(self, info: Info, input: Input[ApplySetupInput]) -> DefinitionPayload:
        row, removed = await apply_setup(*acting(info), input.wanted())
        return DefinitionPayload(definition=present_definition(row), removed_grants=removed)
