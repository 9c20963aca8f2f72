"""The Query and Mutation types."""

import strawberry

from resolvers.activity import ActivityQueries
from resolvers.agents import AgentMutations, AgentQueries
from resolvers.audit import AuditQueries
from resolvers.deliveries import DeliveryMutations, DeliveryQueries
from resolvers.documents import DocumentMutations, DocumentQueries
from resolvers.drafts import DraftMutations, DraftQueries
from resolvers.files import FileMutations, FileQueries
from resolvers.github import GitHubMutations
from resolvers.inbox import InboxMutations
from resolvers.integrations import IntegrationMutations, IntegrationQueries
from resolvers.issuers import IssuerMutations, IssuerQueries
from resolvers.mcp import McpMutations, McpQueries
from resolvers.members import MemberMutations, MemberQueries
from resolvers.memory import MemoryMutations, MemoryQueries
from resolvers.nodes import NodeQueries
from resolvers.participants import ParticipantMutations, ParticipantQueries
from resolvers.people import PeopleMutations, PeopleQueries
from resolvers.presence import PresenceMutations
from resolvers.recaps import RecapMutations
from resolvers.records import RecordMutations, RecordQueries
from resolvers.rewriting import RewritingMutations
from resolvers.routines import RoutineMutations, RoutineQueries
from resolvers.runs import RunMutations, RunQueries
from resolvers.searching import SearchQueries
from resolvers.secrets import SecretMutations, SecretQueries
from resolvers.sending import SendingMutations
from resolvers.sessions import SessionMutations, SessionQueries
from resolvers.setup_requests import SetupRequestMutations
from resolvers.setups import SetupMutations, SetupQueries
from resolvers.shares import ShareMutations
from resolvers.skills import SkillMutations, SkillQueries
from resolvers.slack import SlackMutations
from resolvers.subjects import SubjectMutations
from resolvers.summaries import SummaryMutations, SummaryQueries
from resolvers.tools import ToolMutations, ToolQueries
from resolvers.triggers import TriggerMutations, TriggerQueries
from resolvers.usage import UsageMutations, UsageQueries
from resolvers.waits import WaitMutations


@strawberry.type(description="Reads. What the caller may not see reads as null, or is left out.")
class Query(
    SessionQueries,
    AgentQueries,
    RoutineQueries,
    TriggerQueries,
    RunQueries,
    ActivityQueries,
    SetupQueries,
    ToolQueries,
    DeliveryQueries,
    PeopleQueries,
    MemberQueries,
    AuditQueries,
    IssuerQueries,
    UsageQueries,
    ParticipantQueries,
    SummaryQueries,
    FileQueries,
    SearchQueries,
    RecordQueries,
    DocumentQueries,
    SkillQueries,
    MemoryQueries,
    DraftQueries,
    SecretQueries,
    McpQueries,
    IntegrationQueries,
    NodeQueries,
):
    pass


@strawberry.type(description="Changes. Each is stored whole or not at all.")
class Mutation(
    SendingMutations,
    SessionMutations,
    SummaryMutations,
    RewritingMutations,
    FileMutations,
    WaitMutations,
    InboxMutations,
    AgentMutations,
    RoutineMutations,
    TriggerMutations,
    RunMutations,
    SetupMutations,
    ToolMutations,
    DeliveryMutations,
    PeopleMutations,
    MemberMutations,
    IssuerMutations,
    UsageMutations,
    ShareMutations,
    ParticipantMutations,
    RecapMutations,
    PresenceMutations,
    RecordMutations,
    DocumentMutations,
    SkillMutations,
    MemoryMutations,
    DraftMutations,
    SetupRequestMutations,
    SecretMutations,
    McpMutations,
    SubjectMutations,
    IntegrationMutations,
    GitHubMutations,
    SlackMutations,
):
    pass
