"""What one viewer may read: pseudonyms, and only the structure of free text, until they reveal a person."""

import re
from collections.abc import Callable, Collection
from typing import Any

from conro.console.desk.desk import Desk
from conro.console.desk.events import Event
from conro.console.desk.reasons import Told, as_stored, cited_events, names_another_person, without_names
from conro.console.desk.structure import counts_of, file_type_of, sites_in
from conro.console.plurals import counted
from conro.encoder.reportit.reports import Report
from conro.sessionizer.identity.names import HOST_PREFIX, is_host_user
from conro.store.alerts.revisions import Finding

#: A shorter part of a name lies in too many sites by chance.
_SHORTEST_NAME_PART = 4
_MOST_OUTLINES = 3


class Mask:
    """Each method takes the `user` in whose case the text stands."""

    def __init__(self, desk: Desk, is_on: bool, viewer: str = "", revealed: Collection[str] = ()) -> None:
        self.is_on = is_on
        self._desk = desk
        self._viewer = viewer
        self._revealed = revealed

    def hides(self, user: str) -> bool:
        return self.is_on and user not in self._revealed

    def person(self, user: str) -> str:
        if is_host_user(user):
            return f"{self.host(user.removeprefix(HOST_PREFIX), user)} (a machine)"
        if self.hides(user):
            return f"Person {self._desk.pseudonyms.tag(user)}"
        name = self._desk.about(user).get("name")
        return f"{name} ({user})" if name else user

    def about(self, user: str) -> dict[str, str]:
        """A manager or a department would give a person away, but the role is needed to judge."""
        return {key: text for key, text in self._desk.about(user).items() if key == "role" or not self.hides(user)}

    def host(self, pc: str, user: str) -> str:
        if not pc:
            return "an unknown host"
        return f"Host {self._desk.pseudonyms.tag(pc)}" if self.hides(user) else pc

    def note(self, text: str, author: str, user: str) -> str:
        """A note can name anybody, so a masked one is shown only to its author."""
        if not text or not self.hides(user) or (author and author == self._viewer):
            return text
        return f"({counted(len(text.split()), 'word')}, hidden until a reveal)"

    def shows_site(self, site: str, user: str) -> bool:
        """A site is shown unless it is named after the person."""
        if not self.hides(user):
            return True
        account = user.rpartition("\\")[2].partition("@")[0]
        parts = re.findall(r"[^\W_]+", f"{account} {self._desk.about(user).get('name', '')}".lower())
        return not any(part in site for part in parts if len(part) >= _SHORTEST_NAME_PART)

    def sites(self, sites: list[str], user: str) -> list[str]:
        return [site for site in sites if self.shows_site(site, user)]

    def site_filter(self, user: str) -> Callable[[str], bool] | None:
        """Return the test of which sites may be shown, or None if all text may be."""
        return (lambda site: self.shows_site(site, user)) if self.hides(user) else None

    def detail(self, event: Event, user: str) -> str:
        return " · ".join(self._outline(event, user) + counts_of(event)) if self.hides(user) else event.detail

    def reasons(self, finding: Finding, most: int | None = None) -> list[Told]:
        user = finding["unmapped"]["user"]
        told = []
        for reason in finding["unmapped"]["reasons"][:most]:
            if self.hides(user) or (self.is_on and names_another_person(reason)):
                outlines = [part for event in cited_events([reason]) for part in self._outline(event, user)]
                told.append(without_names(finding, reason, list(dict.fromkeys(outlines))[:_MOST_OUTLINES]))
            else:
                told.append(as_stored(reason))
        return told

    def similar_case(self, finding: Finding) -> dict[str, Any] | None:
        """The organisation's own reports are about other people, and may name them."""
        case = finding["unmapped"].get("similar_case")
        if case and self.is_on and case["origin"] != Report.origin:
            return case | {"text": "(a report of your own, hidden while names are masked)"}
        return case

    def _outline(self, event: Event, user: str) -> list[str]:
        sites = [site for site in sites_in(event) if self.shows_site(site, user)]
        return list(filter(None, [file_type_of(event), *sites]))
