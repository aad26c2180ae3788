"""Resolves the many spellings in logs to one name for each person and each host."""

import ipaddress
import re
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Column, where_text
from conro.sessionizer.identity.directory import Directory, folded
from conro.sessionizer.identity.known_names import KnownNames
from conro.sessionizer.sources.cert import R1_PREFIX

#: A log writes these where it knows no user, or no host.
_NO_USER = ("", "-", "N/A", "ANONYMOUS", "UNKNOWN", "UNAUTHENTICATED", "(NULL)", "<NULL>")
_NO_HOST = ("", "-", "N/A", "NA", "NONE", "UNKNOWN", "(NULL)", "<NULL>")
_NO_ADDRESS = ("127.0.0.1", "::1", "0.0.0.0", "::")
#: People's names are stored in upper case, so none of them begins with this.
HOST_PREFIX = "host:"
_PORT = re.compile(r"^(?:([\d.]+):\d+|\[(.*)\](?::\d+)?)$")
#: A text such as 010.001.002.003 is no valid address, but its dots do not set off a domain either.
_NUMBERS = re.compile(r"[\d.]+")
_NOT_PEOPLE = re.compile(
    r"(NT AUTHORITY|NT-AUTORIT.T|AUTORITE NT|AUTORIDADE NT|ZARZ.DZANIE NT|NT INSTANS|NT-MYNDIGHET|NT SERVICE"
    r"|NT VIRTUAL MACHINE|WINDOW MANAGER|FONT DRIVER HOST|IIS APPPOOL)\\.*"
    r"|(.*\\)?(SYSTEM|SYST.ME|(LOCAL|NETWORK) SERVICE|ANONYMOUS LOGON|(DWM|UMFD)-\d+|.*\$)(@.*)?"
)


@dataclass(frozen=True)
class Names:
    """A domain is dropped from a name only if it is the organisation's own: PARTNER\\jdoe is someone else."""

    directory: Directory = field(default_factory=Directory)
    mail_domains: tuple[str, ...] = ()
    logon_domains: tuple[str, ...] = ()  # by default, the first word of each mail domain
    service_accounts: tuple[str, ...] = ()  # patterns

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # without what it has remembered

    @cached_property
    def users(self) -> KnownNames:
        return KnownNames(self.user)

    @cached_property
    def hosts(self) -> KnownNames:
        return KnownNames(self.host, address)

    @cached_property
    def senders(self) -> KnownNames:
        return KnownNames(self.sender)

    @cached_property
    def addresses(self) -> KnownNames:
        return KnownNames(remote_address)

    def user(self, logged: str) -> str | None:
        """Return the person's name, which is empty if the log names nobody, or None for another kind of account."""
        name, known = folded(logged).removeprefix(R1_PREFIX), self.directory.users
        if name in _NO_USER and name not in known:
            return ""
        if name not in known and _NOT_PEOPLE.fullmatch(name):
            return None
        if name not in known and "\\" in name.partition("@")[0]:
            domain, account = name.split("\\", 1)
            domain = domain.split(".")[0]
            account = account.lstrip("\\")  # Some logs double the backslash.
            name = f"{domain}\\{account}"
            name = account if name not in known and domain in self._own_domains() else name
        if name not in known and self._is_own_address(name):
            name = name.rpartition("@")[0]
        name = known.get(name, name)
        account = name.rpartition("\\")[2]
        return None if any(fnmatchcase(account, pattern.upper()) for pattern in self.service_accounts) else name

    def sender(self, address: str) -> str | None:
        """Return the mailbox's owner, or None if the mailbox is not the organisation's."""
        address = folded(address).rpartition("<")[2].strip("> ")
        return self.user(address) if address in self.directory.users or self._is_own_address(address) else None

    def host(self, logged: str) -> str:
        """Return the host's name without its DNS domain. An address that the directory lacks stays an address."""
        name, known = folded(logged), self.directory.hosts
        if name not in known:
            name = address(name) or (name if _NUMBERS.fullmatch(name) else name.split(".")[0].removesuffix("$"))
        return "" if name in _NO_HOST and name not in known else known.get(name, name)

    def _own_domains(self) -> list[str]:
        return [domain.upper().split(".")[0] for domain in self.logon_domains or self.mail_domains]

    def _is_own_address(self, name: str) -> bool:
        _, at, domain = name.rpartition("@")
        return bool(at) and any(domain == own.upper() for own in (*self.mail_domains, *self.logon_domains))


def host_user(host: str) -> str:
    """Return the user name under which a host's own events are stored, and those that are nobody's."""
    return HOST_PREFIX + host


def is_host_user(name: str) -> bool:
    return name.startswith(HOST_PREFIX)


def are_host_users(users: Column) -> np.ndarray:
    return where_text(users, lambda texts: pc.starts_with(texts, HOST_PREFIX))


def remote_address(text: str) -> str:
    """Return the address that someone acted from, unless it only stands for the machine itself."""
    found = address(text)
    return "" if found in _NO_ADDRESS else found


def address(text: str) -> str:
    """Return an IP address in one spelling and without a port, or nothing if the text is no address."""
    if not text[:1].isdigit() and ":" not in text:
        return ""
    try:
        found = ipaddress.ip_address(_PORT.sub(r"\1\2", text))
    except ValueError:
        return ""
    return str(getattr(found, "ipv4_mapped", None) or found).upper()
