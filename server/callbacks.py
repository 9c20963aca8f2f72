"""Takes a browser that another service has sent back to the console."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

_UNSEEN = {"cache-control": "no-store", "referrer-policy": "no-referrer"}


def to_console(request: Request, callback_url: str, page: str, name: str) -> Response:
    """This request carries no credential, so the console finishes the flow with its own."""
    address = quote(f"{callback_url}?{request.url.query}", safe="")
    # Relative, since the console keeps its credential for the origin that it was opened on.
    return RedirectResponse(f"../../settings/{page}#{name}={address}", 303, _UNSEEN)
