"""Who works in the organisation, and the names that its people and hosts go by."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO, NoReturn

import pyarrow as pa

from conro.sessionizer.dates import Calendar, spell, zone_named
from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.files.small_tables import read_rows, read_text
from conro.sessionizer.files.unpacking import walk

#: What each column may be called: conro's own name first, then CERT's and Active Directory's.
_COLUMNS = {
    "user": ("user", "user_id", "username", "samaccountname"),
    "aliases": ("aliases", "alias", "email", "mail", "emailaddress", "upn", "userprincipalname", "proxyaddresses"),
    "host": ("host", "hostname"),
    "addresses": ("addresses", "ip", "ipv4address", "dnshostname"),
    "name": ("name", "employee_name", "displayname"),
    "role": ("role", "title"),
    "department": ("department",),
    "manager": ("manager", "supervisor"),
    "team": ("team",),
    "joined": ("joined", "start_date", "hire_date", "employeehiredate"),
    "moved": ("moved", "transfer_date"),
    "left": ("left", "last_day", "end_date", "termination_date", "employeeleavedatetime"),
    "timezone": ("timezone", "time_zone"),
}
_ABOUT = ("name", "role", "department", "manager", "team", "joined", "moved", "left", "timezone")
_DATES = ("joined", "moved", "left")


@dataclass(frozen=True)
class Directory:
    """Every name of a user or a host is in upper case."""

    users: dict[str, str] = field(default_factory=dict)  # by each of their names
    hosts: dict[str, str] = field(default_factory=dict)  # by each of their names and fixed addresses
    #: For each user, those of name, role, department, manager, team, joined, moved, left and timezone that are known.
    #: A date is spelt as 2025-03-17, and a time zone as Europe/Berlin.
    people: dict[str, dict[str, str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.users or self.hosts)

    def __or__(self, later: "Directory") -> "Directory":
        return Directory(self.users | later.users, self.hosts | later.hosts, self.people | later.people)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().upper()


def is_directory_file(path: str) -> bool:
    """Say whether the file is one of CERT's monthly LDAP files, or a directory.csv."""
    parts = PurePosixPath(path.lower())
    in_ldap = parts.parent.name == "ldap" and parts.suffix == ".csv" and not parts.name.startswith(".")
    return in_ldap or parts.name == "directory.csv"


def find_directory(location: str, named: bool = False, day_first: bool | None = None) -> Directory:
    """Read an archive's directory files, the later over the earlier, or a file that the user `named` as one."""
    found = {
        name: read_directory(name, stream, day_first)
        for name, stream in walk(location, lambda path: is_directory_file(path) or (named and location.endswith(path)))
    }
    if named and not any(found.values()):
        raise InputError(f"{location}: names nobody; a directory is a CSV file with a user or a host in each row")
    return merged(found)


def merged(by_file: dict[str, Directory]) -> Directory:
    whole = Directory()
    for name in sorted(by_file):
        whole |= by_file[name]
    return whole


def read_directory(name: str, stream: IO[bytes], day_first: bool | None = None) -> Directory:
    rows = read_rows(name, read_text(name, stream), [title for titles in _COLUMNS.values() for title in titles])
    if rows is None:
        raise InputError(f"{name}: no header; a directory needs the columns user and aliases, or host and addresses")
    directory = Directory()
    titles_of_dates = [title for column in _DATES for title in _COLUMNS[column]]
    days = _days({row[title] for row in rows.values() for title in titles_of_dates if row.get(title)}, day_first)
    for place, row in rows.items():
        cells = {column: [row[title] for title in titles if row.get(title)] for column, titles in _COLUMNS.items()}
        if not cells["user"] and not cells["host"]:
            raise InputError(f"{place}: neither a user nor a host")
        if cells["user"]:
            user = _enter(directory.users, cells["user"], cells["aliases"], place)
            about = {column: cells[column][0] for column in _ABOUT if cells[column]}
            with as_input_error(place):
                about |= {column: days[about[column]] or _refuse(about[column]) for column in _DATES if column in about}
                if "timezone" in about:
                    about["timezone"] = zone_named(about["timezone"])
            directory.people[user] = directory.people.get(user, {}) | about
        if cells["host"]:
            aliases = [] if cells["user"] else cells["aliases"]
            _enter(directory.hosts, cells["host"], cells["addresses"] + aliases, place)
    return directory


def _days(spelt: set[str], day_first: bool | None) -> dict[str, str]:
    """Spell each date as 2025-03-17, or as nothing if it is unreadable. They may show the order of day and month."""
    if not spelt:
        return {}
    texts = pa.array(sorted(spelt))
    times = Calendar(day_first=day_first).settled_by(texts).parse(texts, bare_dates=True)
    return {text: spell(time)[:10] if time >= 0 else "" for text, time in zip(sorted(spelt), times, strict=True)}


def _refuse(date: str) -> NoReturn:
    raise ValueError(f'the date "{date[:40]}" is unreadable or ambiguous; write 2025-03-17, or set day_first')


def _enter(known: dict[str, str], names: list[str], others: list[str], place: str) -> str:
    owner = folded(names[0])
    for alias in (*names, *(part for cell in others for part in re.split(r"[;,|]", cell))):
        alias = folded(alias).removeprefix("SMTP:")
        if alias and known.setdefault(alias, owner) != owner:
            raise InputError(f"{place}: {alias} is already a name of {known[alias]}, so it cannot be {owner}'s")
    return owner
