"""The slash commands of a session."""

from functools import partial

import strawberry
from strawberry.scalars import JSON

from models.sessions import Participant, Session
from schema.context import Info, acting
from schema.fields import described
from services import commands, messages


@strawberry.type(description="A slash command. The client runs it by calling its `operation`.")
class Command:
    name: str = described("What follows the slash, such as `recap`. More will be added.")
    description: str = described("What it does, for a menu.")
    argument_hint: str | None = described("What to type after it: `<required>` or `[optional]`.")
    operation: str = described("The mutation to call. For `aside` it is a subscription.")
    input: JSON = described("That operation's `input`, without the argument.")
    argument_field: str | None = described("The field of `input` that takes the argument.")


async def commands_of(
    info: Info, session: Session, own: Participant | None, awaits_approval: bool
) -> list[Command]:
    fetch, agent_id = partial(commands.answering, *acting(info)), session.definition_id
    now = commands.Circumstances(
        caller=info.context.caller,
        session=session,
        role=own.role if own else None,
        last_turn=await info.context.one(messages.turns_by_id, session.last_turn_id),
        agent_answers=not agent_id or bool(await info.context.load("answering", fetch, agent_id)),
        awaits_approval=awaits_approval,
    )
    return [
        Command(
            name=each.name,
            description=each.description,
            argument_hint=each.hint,
            operation=each.operation,
            input=JSON(each.input(session)),
            argument_field=each.argument,
        )
        for each in commands.commands_in(now)
    ]
