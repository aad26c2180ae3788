"""What the server remembers of each signed-in browser. None of it outlasts the server."""

import math
import secrets
import time
from dataclasses import dataclass, field

from starlette.requests import Request

from conro.console.desk.access.roles import Role, Work


@dataclass
class Visit:
    name: str
    roles: list[Role]
    ends: float = math.inf  # in seconds since 1970
    revealed: set[str] = field(default_factory=set)
    notice: str = ""  # what the next page will say was done
    drafts: dict[tuple[str, str], str] = field(default_factory=dict)  # refused notes, by their form and their page
    submitted: dict[bytes, str] = field(default_factory=dict)  # where each form that has acted led, by its digest
    last_audited: dict[tuple[str, str, str], float] = field(default_factory=dict)  # when each view was recorded

    def may(self, work: Work) -> bool:
        return any(role in work.roles for role in self.roles)


class Visits:
    """A browser's cookie holds only a random key to its visit, so signing out ends the visit for good."""

    def __init__(self) -> None:
        self._by_key: dict[str, Visit] = {}

    def begin(self, request: Request, visit: Visit) -> None:
        self.end(request)
        self._by_key = {key: other for key, other in self._by_key.items() if other.ends > time.time()}
        request.session["visit"] = secrets.token_urlsafe(32)
        self._by_key[request.session["visit"]] = visit

    def of(self, request: Request) -> Visit | None:
        visit = self._by_key.get(request.session.get("visit", ""))
        return visit if visit and visit.ends > time.time() else None

    def end(self, request: Request) -> None:
        self._by_key.pop(request.session.pop("visit", ""), None)
