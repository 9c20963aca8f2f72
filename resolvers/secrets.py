"""Fields about variables, logins and consents."""

from collections.abc import Callable
from typing import Annotated, Any

import strawberry

from models.secrets import SecretScope
from schema.common import DeletePayload, Node
from schema.context import Fetch, Info, acting
from schema.fields import Input, about, given, or_none
from schema.secrets import (
    CreateLoginInput,
    Login,
    LoginIdInput,
    LoginPayload,
    SecretConsent,
    SecretConsentPayload,
    SetSecretConsentInput,
    SetVariableInput,
    UpdateLoginInput,
    Variable,
    VariableIdInput,
    VariablePayload,
)
from services.secrets import consents, logins, variables

NODES: dict[str, tuple[Fetch[Any], Callable[[Any], Node]]] = {
    "var": (variables.variables_by_id, Variable.of),
    "lgn": (logins.logins_by_id, Login.of),
}


@strawberry.type
class SecretQueries:
    @strawberry.field(
        description="A scope's variables by key, 100 at most. For those who may change them, and "
        "the workspace's also with `secrets:read`."
    )
    async def variables(
        self,
        info: Info,
        scope: Annotated[SecretScope, about("Whose.")],
        definition_id: Annotated[
            strawberry.ID | None, about("The agent or routine, for DEFINITION.")
        ] = strawberry.UNSET,
    ) -> list[Variable]:
        rows = await variables.list_variables(*acting(info), scope, or_none(definition_id))
        return [Variable.of(row) for row in rows]

    @strawberry.field(
        description="The caller's logins, and with `secrets:read` or `secrets:write` the "
        "workspace's. By name, 100 at most."
    )
    async def logins(self, info: Info) -> list[Login]:
        return [Login.of(row) for row in await logins.list_logins(*acting(info))]

    @strawberry.field(
        description="Whether the caller's own secrets reach a definition. Needs `secrets:personal`."
    )
    async def secret_consent(
        self, info: Info, definition_id: Annotated[strawberry.ID, about("An agent or a routine.")]
    ) -> SecretConsent:
        since = await consents.consented_from(*acting(info), definition_id)
        return SecretConsent.of(definition_id, since)


@strawberry.type
class SecretMutations:
    @strawberry.mutation(
        description="Stores a variable, or replaces its value. On an agent or a routine it takes "
        "over the triggers, and ends other people's consents."
    )
    async def set_variable(self, info: Info, input: Input[SetVariableInput]) -> VariablePayload:
        row = await variables.set_variable(
            *acting(info), input.scope, or_none(input.definition_id), input.key, input.value
        )
        return VariablePayload(variable=Variable.of(row))

    @strawberry.mutation(description="Deletes a variable. It takes over as `setVariable` does.")
    async def delete_variable(self, info: Info, input: Input[VariableIdInput]) -> DeletePayload:
        await variables.delete_variable(*acting(info), input.variable_id)
        return DeletePayload(deleted_id=input.variable_id)

    @strawberry.mutation(description="Stores a login. The workspace's need `secrets:write`.")
    async def create_login(self, info: Info, input: Input[CreateLoginInput]) -> LoginPayload:
        row = await logins.create_login(
            *acting(info), input.scope, given(input, without=("scope",))
        )
        return LoginPayload(login=Login.of(row))

    @strawberry.mutation(description="Changes a login, from the next command on.")
    async def update_login(self, info: Info, input: Input[UpdateLoginInput]) -> LoginPayload:
        fields = given(input, without=("login_id",))
        row = await logins.update_login(*acting(info), input.login_id, fields)
        return LoginPayload(login=Login.of(row))

    @strawberry.mutation(description="Deletes a login, and takes its grants away.")
    async def delete_login(self, info: Info, input: Input[LoginIdInput]) -> DeletePayload:
        await logins.delete_login(*acting(info), input.login_id)
        return DeletePayload(deleted_id=input.login_id)

    @strawberry.mutation(
        description="Lets the caller's personal variables and logins reach an agent or a routine "
        "when it acts for them, or stops that. Needs `secrets:personal`."
    )
    async def set_secret_consent(
        self, info: Info, input: Input[SetSecretConsentInput]
    ) -> SecretConsentPayload:
        since = await consents.set_consent(
            *acting(info), input.definition_id, input.given, or_none(input.expected_version)
        )
        return SecretConsentPayload(consent=SecretConsent.of(input.definition_id, since))
