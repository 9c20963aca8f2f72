"""The grant, and the variables that give `git` and `gh` a token. Pure."""

import shlex

from yarl import URL

from engine.tools.base import Plain
from infra.settings import Settings
from integrations.github.installing import is_hosted
from integrations.github.tokens import NoToken
from models.integrations import Installation, LinkedAccount
from services.permissions import Permission
from services.secrets.reach import reaches_own
from services.tools.descriptors import Grantable, Group
from services.tools.grants import Scene

KIND = "github"
_NO_NETWORK = "The sandbox has no network. The operator can set ANTIPHON_SANDBOX_NETWORK."
_NO_SANDBOX = "The sandbox is switched off on this server."
_WITHHELD = (
    "The person's GitHub account needs their consent to this agent's or routine's use of their "
    "secrets, and a session that holds nobody else's words."
)


def grant_of(installation_id: str) -> str:
    return f"{KIND}:{installation_id}"


def sandbox_problem(settings: Settings) -> str | None:
    if not settings.sandbox:
        return _NO_SANDBOX
    return None if settings.sandbox_network else _NO_NETWORK


def grantable(settings: Settings, installation: Installation) -> Grantable:
    return Grantable(
        grant_of(installation.id),
        f"Signs the sandbox's git and gh in to {URL(installation.web_url).host}, as the person "
        "for whom the agent acts, if they consent.",
        title=installation.name,
        problem=installation.problem or sandbox_problem(settings),
        beside=Group.SANDBOX,
        needs_person=True,
        powerful=True,
    )


def installation_held(scene: Scene) -> str | None:
    """The oldest that works, since `gh` takes one token."""
    held = [each.name for each in scene.held if not each.problem]
    ours = [name.partition(":")[2] for name in held if name.startswith(f"{KIND}:")]
    return ours[0] if ours and Group.SANDBOX in held else None


def whose_account(scene: Scene) -> str:
    """Whoever steers a command can read its token, so that is kept like a personal secret."""
    if scene.member is None:
        raise NoToken("This acts for no person.")
    if not reaches_own(scene, Permission.ADD_CONNECTORS):
        raise NoToken(_WITHHELD)
    return scene.member.id


def signed_in(web_url: str, token: str, account: LinkedAccount | None) -> dict[str, str]:
    """`gh` sends GH_TOKEN to github.com, where an Enterprise Server's token must not go."""
    variable = "GH_TOKEN" if is_hosted(web_url) else "GH_ENTERPRISE_TOKEN"
    answer = f'printf "username=x-access-token\\npassword=%s\\n" "${variable}"'
    return _configured(web_url, answer, account) | {variable: token}


def signed_out(web_url: str, reason: str) -> dict[str, str]:
    return _configured(web_url, f"echo {shlex.quote(reason)} >&2", None)


def _configured(web_url: str, answer: str, account: LinkedAccount | None) -> dict[str, str]:
    url = URL(web_url)
    helper = f"credential.{url.origin()}.helper"
    # The empty one drops other helpers, which might write the token to the working folder.
    config = [(helper, ""), (helper, f'!f() {{ if [ "$1" = get ]; then {answer}; fi; }}; f')]
    if account:
        address = f"{account.external_id}+{account.name}@users.noreply.{url.host}"
        config += [("user.name", account.name), ("user.email", address)]
    variables = {
        "GH_HOST": url.host_port_subcomponent or "",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_COUNT": str(len(config)),
    }
    for number, (key, value) in enumerate(config):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {name: Plain(value) for name, value in variables.items()}
