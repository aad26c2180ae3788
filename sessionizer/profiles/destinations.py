"""Whose a site or a mail address is: the organisation's, an outsider's, or a service for private accounts."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

_AROUND_HOST = re.compile(r"^(.*@)?(www\.)?|\.?(:\d+)?$")


class Exposure(IntEnum):
    """Stored sessions hold these numbers."""

    INSIDE = 0  # The organisation owns the destination, or has sanctioned it.
    OUTSIDE = 1  # It may be a partner's, a customer's or anyone's.
    PERSONAL = 2  # It is a service for private accounts.


class Destination(NamedTuple):
    name: str  # the registrable domain, or a longer name where that tells tenants or services apart
    exposure: Exposure
    category: str = ""  # of a personal destination


@dataclass(frozen=True)
class Destinations:
    """What an organisation adds to the lists in destinations.toml. An entry covers the hosts below it."""

    sanctioned: tuple[str, ...] = ()
    personal: tuple[str, ...] = ()


@lru_cache(maxsize=1 << 17)
def destination_of(authority: str, listed: Destinations) -> Destination:
    """Classify a mail domain, or what stands between a URL's scheme and its path. The longest entry decides."""
    host = _AROUND_HOST.sub("", re.split(r"[?#]", authority.strip().lower())[0])
    if host[-1:].isdigit() or ":" in host:
        with suppress(ValueError):
            return Destination(host, Exposure.INSIDE if ip_address(host.strip("[]")).is_private else Exposure.OUTSIDE)
    categories, tenant_hosts = _shipped_lists()
    labels = host.split(".")
    for start in range(len(labels)):
        suffix = ".".join(labels[start:])
        if suffix in listed.sanctioned:
            return Destination(suffix, Exposure.INSIDE)
        if start and suffix in tenant_hosts and suffix not in listed.personal:
            return Destination(".".join(labels[start - 1 :]), Exposure.OUTSIDE)
        if suffix in listed.personal or suffix in categories:
            return Destination(suffix, Exposure.PERSONAL, categories.get(suffix, "personal site"))
    return Destination(_public_suffixes().privatesuffix(host) or host, Exposure.OUTSIDE)


@cache
def _shipped_lists() -> tuple[dict[str, str], frozenset[str]]:
    """Return the category of each personal service, and the hosts that have tenants below them."""
    lists = tomllib.loads(Path(__file__).with_name("destinations.toml").read_text())
    categories = {host: category for category, hosts in lists["personal"].items() for host in hosts.split()}
    return categories, frozenset(lists["tenants"]["below"].split())


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()
