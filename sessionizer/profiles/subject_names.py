"""Turns one site, mail address or resource into a subject. The answers are remembered, since the same ones recur."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.destinations import Destinations, Exposure, destination_of

MOST_CHARACTERS = 120
_MOST_REMEMBERED = 1 << 17
_DOMAIN = re.compile(r"@([\w.-]+)")
#: A single word, such as "info", is nobody's own name.
_PERSONAL_MAILBOX = re.compile(r"(?:^|[\s<])([a-z]+[._-][a-z]{2,}\d*|[a-z]+\d{2,})@")
_PUNCTUATION = r"[._-]"


class Subject(NamedTuple):
    name: str
    kind: ResourceKind
    key: int  # Profiles and the organisation's state hold this instead of the name.
    exposure: Exposure = Exposure.INSIDE
    category: str = ""  # of a personal destination


NO_SUBJECT = Subject("", ResourceKind.NONE, 0)


@lru_cache(maxsize=_MOST_REMEMBERED)
def key_of(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little", signed=True)


class Naming:
    """Names the subjects that depend on an organisation's lists of destinations."""

    def __init__(self, listed: Destinations) -> None:
        self._listed = listed
        remembered = lru_cache(maxsize=_MOST_REMEMBERED)
        # Sending to a site has another key than visiting it: a person may often do the one and never the other.
        self.visited = remembered(lambda authority: self._site(authority, ""))
        self.uploaded_to = remembered(lambda authority: self._site(authority, "to "))
        self.recipient = remembered(self._recipient)

    def _site(self, authority: str, role: str) -> Subject:
        name, exposure, category = destination_of(authority, self._listed)
        if not name:
            return NO_SUBJECT
        return Subject(name[:MOST_CHARACTERS], ResourceKind.SITE, key_of(role + name), exposure, category)

    def _recipient(self, address: str) -> Subject:
        """A free-mail domain says nothing of who is behind an address, so there the whole address is the subject."""
        domain, exposure, category = destination_of(address.rpartition("@")[2], self._listed)
        if exposure == Exposure.INSIDE:
            return NO_SUBJECT
        name = address if exposure == Exposure.PERSONAL else domain
        return Subject(name[:MOST_CHARACTERS], ResourceKind.MAIL_ADDRESS, key_of(f"@{name}"), exposure, category)


@lru_cache(maxsize=4)
def naming_for(listed: Destinations) -> Naming:
    return Naming(listed)


def own_address(address: str) -> Subject:
    """Return the subject of an outside address that is in the name of the person who sends to it."""
    key = key_of(f"@{address}")
    return Subject(address[:MOST_CHARACTERS], ResourceKind.MAIL_ADDRESS, key, Exposure.PERSONAL, "in their own name")


@lru_cache(maxsize=_MOST_REMEMBERED)
def resource(name: str, kind: ResourceKind) -> Subject:
    return Subject(name[:MOST_CHARACTERS], kind, key_of(f"{kind.name} {name.lower()}"))


@lru_cache(maxsize=_MOST_REMEMBERED)
def sender_of(text: str) -> tuple[str, str]:
    """Return a sender's domain and, if it is a person's own, the name of their mailbox without its punctuation."""
    domain = _DOMAIN.search(text.lower())
    mailbox = _PERSONAL_MAILBOX.search(text.lower())
    return domain[1] if domain else "", re.sub(_PUNCTUATION, "", mailbox[1]) if mailbox else ""


def bare_mailbox(addresses: pa.Array) -> pa.Array:
    """Return the name of each address's mailbox without its punctuation."""
    return pc.replace_substring_regex(addresses, f"{_PUNCTUATION}|@.*", "")
