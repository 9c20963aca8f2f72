"""The Query and Mutation types."""

import strawberry

from resolvers.agents import AgentMutations, AgentQueries
from resolvers.nodes import NodeQueries
from resolvers.people import PeopleMutations, PeopleQueries
from resolvers.routines import RoutineQueries
from resolvers.runs import RunQueries
from resolvers.sending import SendingMutations
from resolvers.sessions import SessionMutations, SessionQueries
from resolvers.tools import ToolMutations, ToolQueries
from resolvers.waits import WaitMutations


@strawberry.type(description="Reads. What the caller may not see reads as null, or is left out.")
class Query(
    SessionQueries,
    AgentQueries,
    RoutineQueries,
    RunQueries,
    ToolQueries,
    PeopleQueries,
    NodeQueries,
):
    pass


@strawberry.type(description="Changes. Each is stored whole or not at all.")
class Mutation(
    SendingMutations,
    SessionMutations,
    WaitMutations,
    AgentMutations,
    ToolMutations,
    PeopleMutations,
):
    pass
