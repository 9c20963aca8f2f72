"""Says why a server failed, in words of our own: the SDK's and the server's may hold secrets."""

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, OAuthUnavailableError
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from engine.tools.mcp.transport import MAX_RESPONSE_BYTES, MAX_RESPONSE_VALUES, TooLarge
from models.mcp import McpStatus
from services.mcp.port import Trouble


class Rejected(httpx2.RequestError):
    """An answer that is HTTP's, and not the protocol's."""

    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


def cause_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (isinstance(error, ConnectionClosedError) and error.__cause__) or error


def was_not_run(error: BaseException) -> bool:
    cause = cause_of(error)
    if isinstance(cause, Rejected):
        return cause.status < 500  # a gateway may have given up on a server that went on
    return isinstance(cause, httpx2.ConnectError | OAuthError)


def trouble_of(error: BaseException) -> Trouble:
    match cause := cause_of(error):
        case Trouble():
            return Trouble(str(cause), cause.status)
        case OAuthError() if _needs_a_person(cause):
            return Trouble("It needs to be authorized.", McpStatus.NEEDS_AUTHORIZATION)
        case OAuthError():
            problem = f"Its authorization server could not be used ({cause.reason})."
        case httpx2.ConnectError():
            problem = f"It could not be reached ({cause})."
        case Rejected(status=401 | 403):
            problem = f"It refused the credentials ({cause})."
        case Rejected() if cause.status < 400:
            problem = f"It redirects to an address that is not followed ({cause})."
        case Rejected():
            problem = f"It answered {cause}."
        case TooLarge():
            most = f"{MAX_RESPONSE_BYTES // 10**6} MB, or {MAX_RESPONSE_VALUES:,} JSON values"
            problem = f"Its answer was larger than {most}."
        case TimeoutError():
            problem = "It did not answer in time."
        case ConnectionClosedError() | httpx2.RequestError():
            problem = "The connection to it broke."
        case OSError():
            problem = f"Its command could not be started ({type(cause).__name__})."
        case MCPError():
            problem = f"It did not answer as an MCP server with tools does (error {cause.code})."
        case _:
            problem = f"Its answer could not be understood ({type(cause).__name__})."
    return Trouble(problem)


def _needs_a_person(error: OAuthError) -> bool:
    if isinstance(error, OAuthUnavailableError):
        return False
    return isinstance(error, AuthorizationRequiredError) or error.reason == "new_token_rejected"
