"""The default way in: one user, who has the token that `conro serve` prints, and who holds every role."""

import os
import secrets

from starlette.requests import Request

from conro.console.desk.access.roles import Role
from conro.console.desk.access.visits import Visit
from conro.sessionizer.errors import InputError

VARIABLE = "CONRO_TOKEN"
SHORTEST_TOKEN = 16


class Token:
    def __init__(self, by: str) -> None:
        self._secret = os.environ.get(VARIABLE) or secrets.token_urlsafe(24)
        if len(self._secret) < SHORTEST_TOKEN:
            raise InputError(f"{VARIABLE} must have at least {SHORTEST_TOKEN} characters")
        self.visit = Visit(by, list(Role))

    @property
    def printable(self) -> str:
        """A token that outlives this run is not printed."""
        return f"${VARIABLE}" if os.environ.get(VARIABLE) else self._secret

    def is_in_address(self, request: Request) -> bool:
        return _same(request.query_params.get("token", ""), self._secret)

    def is_in_header(self, request: Request) -> bool:
        return _same(request.headers.get("authorization", ""), f"Bearer {self._secret}")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
