"""The Query and Mutation types."""

import strawberry

from resolvers.agents import AgentMutations, AgentQueries
from resolvers.nodes import NodeQueries
from resolvers.people import PeopleMutations, PeopleQueries
from resolvers.sending import SendingMutations
from resolvers.sessions import SessionMutations, SessionQueries


@strawberry.type(description="Reads. What the caller may not see reads as null, or is left out.")
class Query(SessionQueries, AgentQueries, PeopleQueries, NodeQueries):
    pass


@strawberry.type(description="Changes. Each is stored whole or not at all.")
class Mutation(SendingMutations, SessionMutations, AgentMutations, PeopleMutations):
    pass
