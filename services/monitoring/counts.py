"""All that a process counts. docs/monitoring.md lists the same."""

from collections.abc import Collection
from itertools import product

from infra.metrics import Counter, Family, Histogram, gauge
from models.runs import RunStatus
from models.turns import TurnOutcome
from services.errors import Code

OK = "OK"
INTERRUPTED = "INTERRUPTED"
_CALL_FAILURES = (
    "CONTEXT_TOO_LONG",
    "MODEL_UNAVAILABLE",
    "PROVIDER_AUTH_FAILED",
    "PROVIDER_BAD_RESPONSE",
    "PROVIDER_QUOTA_EXHAUSTED",
    "PROVIDER_RATE_LIMITED",
    "PROVIDER_REFUSED",
    "PROVIDER_TIMEOUT",
    "PROVIDER_UNAVAILABLE",
    "REPLY_TOO_LARGE",
)
_TURN_FAILURES = (
    *_CALL_FAILURES,
    "AGENT_NOT_ACTIVE",
    "ATTEMPTS_EXHAUSTED",
    "BUDGET_EXHAUSTED",
    "COMPACTION_FAILED",
    "COST_BUDGET_REACHED",
    "FORBIDDEN",
    "INTERNAL",
    "MAX_STEPS_REACHED",
    "MODEL_PRICE_UNKNOWN",
    "NOT_AWAITED",
    "OUTPUT_INVALID",
    "TOKEN_BUDGET_REACHED",
)
_QUICK = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10)
_SLOW = (0.25, 0.5, 1, 2, 5, 10, 30, 60, 300)


class Counts:
    def __init__(self, providers: Collection[str]) -> None:
        self.subscriptions = 0
        self.responses = Counter(
            "antiphon_http_responses", "HTTP responses on every route.", "status"
        ).expecting((200,), (500,), (503,))
        self.operations = Counter(
            "antiphon_operations", "GraphQL operations that have ended.", "type", "code"
        ).expecting(
            *(
                (kind, code)
                for kind in ("query", "mutation", "subscription", "unknown")
                for code in (OK, Code.INTERNAL)
                if (kind, code) != ("unknown", OK)
            )
        )
        self.query_seconds = Histogram(
            "antiphon_query_seconds", "How long queries took to run.", _QUICK
        )
        self.turns = Counter(
            "antiphon_turns", "Turns that have ended.", "outcome", "code"
        ).expecting(
            *((outcome, OK) for outcome in TurnOutcome if outcome != TurnOutcome.FAILED),
            *((TurnOutcome.FAILED, code) for code in _TURN_FAILURES),
        )
        self.turn_seconds = Histogram(
            "antiphon_turn_seconds", "From a turn's start to its end, queueing included.", _SLOW
        )
        self.recovered_turns = Counter(
            "antiphon_recovered_turns", "Turns taken from a process that was lost."
        ).expecting(())
        self.model_calls = Counter(
            "antiphon_model_calls", "Calls to chat models, each retry too.", "provider", "code"
        ).expecting(*product(providers, (OK, INTERRUPTED, *_CALL_FAILURES)))
        self.first_token_seconds = Histogram(
            "antiphon_first_token_seconds", "From calling a model to its first output.", _SLOW
        )
        self.tokens = Counter(
            "antiphon_tokens", "Tokens of calls to chat models.", "provider", "kind"
        ).expecting(*product(providers, ("input", "output")))
        self.tool_calls = Counter(
            "antiphon_tool_calls", "Tool calls that the server ran.", "toolkit", "state"
        )
        self.runs = Counter(
            "antiphon_runs", "Runs that started and have ended.", "status"
        ).expecting((RunStatus.COMPLETED,), (RunStatus.FAILED,), (RunStatus.CANCELLED,))
        self.loop_lag_seconds = Histogram(
            "antiphon_loop_lag_seconds", "How late a timer fires, twice a second.", _QUICK
        )

    def read(self) -> list[Family]:
        kept = [each for each in vars(self).values() if isinstance(each, Counter | Histogram)]
        streams = gauge("antiphon_subscriptions", "Open subscriptions.", self.subscriptions)
        return [*(each.read() for each in kept), streams]
