"""Turns away the requests that come from another site, or for another host name, and sets each response's headers."""

from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from conro.console.desk.access.listening import is_loopback

MOST_FORM_BYTES = 1 << 17
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, origin: str) -> None:
        super().__init__(app)
        self._origin = origin

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._refusal(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        name = _name_of(host)
        if not is_loopback(name) and name != urlsplit(self._origin).hostname:  # Someone has pointed a name at it.
            return PlainTextResponse(f"This server answers only as {self._origin}.", 403)
        # Through a tunnel, the page has another port than the one that the server listens on.
        own_origins = self._origin, f"{urlsplit(self._origin).scheme}://{host}"
        origin = request.headers.get("origin")
        if origin is not None and origin not in own_origins:
            return PlainTextResponse("That request came from another site.", 403)
        length = request.headers.get("content-length", "")
        is_bounded = (
            length.isdecimal() and int(length) <= MOST_FORM_BYTES and "transfer-encoding" not in request.headers
        )
        if request.method == "POST" and not is_bounded:
            return PlainTextResponse(f"A form may hold up to {MOST_FORM_BYTES:,} bytes.", 413)
        return None


def local_path(address: str) -> str:
    """Return the address if it is a path on this server, and the queue's otherwise."""
    is_local = address.startswith("/") and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if is_local else "/"


def _name_of(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None
