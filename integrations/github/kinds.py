"""The events that a trigger can pick, and what the app must be allowed for them."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Kind:
    family: str
    subject: str  # the payload's key for what it is about; empty for the payload itself
    actions: str = ""  # those that can be picked by themselves


_WRITTEN = "created edited deleted"
_TRIAGED = "edited closed reopened labeled unlabeled locked unlocked"
_ASSIGNED = f"opened {_TRIAGED} assigned unassigned milestoned demilestoned"

KINDS = {
    "push": Kind("code", "", "branch tag"),
    "create": Kind("code", "", "branch tag"),
    "delete": Kind("code", "", "branch tag"),
    "release": Kind("code", "release", f"{_WRITTEN} published unpublished prereleased released"),
    "issues": Kind("conversation", "issue", f"{_ASSIGNED} deleted transferred pinned unpinned"),
    "issue_comment": Kind("conversation", "comment", _WRITTEN),
    "pull_request": Kind(
        "conversation",
        "pull_request",
        f"{_ASSIGNED} merged synchronize ready_for_review converted_to_draft review_requested",
    ),
    "pull_request_review": Kind("conversation", "review", "submitted edited dismissed"),
    "pull_request_review_comment": Kind("conversation", "comment", _WRITTEN),
    "pull_request_review_thread": Kind("conversation", "thread", "resolved unresolved"),
    "commit_comment": Kind("conversation", "comment"),
    "discussion": Kind("conversation", "discussion", f"created {_TRIAGED} deleted answered"),
    "discussion_comment": Kind("conversation", "comment", _WRITTEN),
    "check_run": Kind("ci", "check_run", "created completed"),
    "check_suite": Kind("ci", "check_suite", "completed"),
    "workflow_run": Kind("ci", "workflow_run", "requested in_progress completed"),
    "workflow_job": Kind("ci", "workflow_job", "queued waiting in_progress completed"),
    "status": Kind("ci", ""),
    "projects_v2_item": Kind(
        "projects", "projects_v2_item", f"{_WRITTEN} archived restored converted reordered"
    ),
    "repository": Kind("activity", "repository", f"{_WRITTEN} archived renamed transferred"),
    "public": Kind("activity", "repository"),
    "star": Kind("activity", "repository", "created deleted"),
    "watch": Kind("activity", "repository"),
    "fork": Kind("activity", "forkee"),
    "member": Kind("activity", "member", "added edited removed"),
    "label": Kind("activity", "label", _WRITTEN),
    "milestone": Kind("activity", "milestone", f"{_WRITTEN} opened closed"),
    "gollum": Kind("activity", ""),
}
REVOCATION = "github_app_authorization"  # every app is sent it

EVENT_NAMES = [
    *dict.fromkeys(kind.family for kind in KINDS.values()),
    *(
        each
        for name, kind in KINDS.items()
        for each in (name, *(f"{name}.{action}" for action in kind.actions.split()))
    ),
]
# A member's token can do what both they and the app may.
PERMISSIONS = dict.fromkeys(("contents", "issues", "pull_requests", "discussions"), "write") | (
    dict.fromkeys(
        ("metadata", "checks", "actions", "statuses", "members", "organization_projects"), "read"
    )
)
