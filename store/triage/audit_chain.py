"""The files of the audit log: numbered entries, each of which holds the hash of the one before it.

An entry's hash covers a salted digest of its free text, and not the text itself. An erasure can therefore blank the
text and its salt, and leave every hash as it was.
"""

import json
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, listing
from conro.store.files.notes import read_as, read_note, write_note

_HEAD = "chain/head.json"
_DIGITS = 12


@dataclass(frozen=True)
class Link:
    """One entry as it is stored."""

    at: int
    by: str
    what: str
    user: str  # the pseudonym of the person whom it is about
    detail: str
    erases: list[int] = field(default_factory=list)  # the entries whose text this erasure blanked
    adopted: str = ""  # the name of the unchained file that it replaces
    number: int = 0
    salt: str = ""
    detail_digest: str = ""
    previous: str = ""
    hash: str = ""

    def computed_hash(self) -> str:
        covered = {name: value for name, value in asdict(self).items() if name not in ("detail", "salt", "hash")}
        return sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()

    def computed_digest(self) -> str:
        return sha256(json.dumps([self.salt, self.detail]).encode()).hexdigest()

    @property
    def is_blanked(self) -> bool:
        return not self.salt and not self.detail


@dataclass(frozen=True)
class Chain:
    """A chain takes one writer at a time."""

    folder: Location

    def has_begun(self) -> bool:
        return (self.folder / _HEAD).exists()

    def last_number(self) -> int:
        """Find the last entry without listing them all. A crash can leave the head one entry behind."""
        number = read_note(self.folder / _HEAD).get("number", 0)
        while self._path(number + 1).exists():
            number += 1
        return number

    def link(self, number: int) -> Link | None:
        return read_as(self._path(number), Link)

    def links(self, first: int = 1, last: int | None = None) -> Iterator[Link]:
        """Read the entries in order. One that is missing or damaged is left out, and `faults` reports it."""
        for number in range(max(first, 1), (self.last_number() if last is None else last) + 1):
            try:
                link = self.link(number)
            except InputError:
                continue
            if link:
                yield link

    def append(self, link: Link) -> None:
        head = read_note(self.folder / _HEAD)
        number = self.last_number()
        previous = head.get("hash", "")
        if number != head.get("number", 0):
            previous = next((one.hash for one in self.links(number, number)), "")
        link = replace(link, number=number + 1, salt=secrets.token_hex(16), previous=previous)
        link = replace(link, detail_digest=link.computed_digest())
        link = replace(link, hash=link.computed_hash())
        write_note(self._path(link.number), asdict(link))
        write_note(self.folder / _HEAD, {"number": link.number, "hash": link.hash})

    def blank(self, link: Link) -> None:
        write_note(self._path(link.number), asdict(replace(link, detail="", salt="")))

    def faults(self) -> list[str]:
        """Check every entry, and say what has been changed, removed or added."""
        stored = [int(path.stem) for path in listing(self.folder, "[0-9]" * _DIGITS + ".json")]
        head = read_note(self.folder / _HEAD)
        last = max([self.last_number(), *stored])
        faults = [] if head or last <= 1 else ["the record of the last entry is missing"]
        blanked: set[int] = set()
        erased: set[int] = set()
        expected = 1
        previous = ""
        for link in self.links(1, last):
            if link.number != expected:
                faults.append(f"entry {expected:,} is missing, damaged or out of place")
            elif link.previous != previous:
                faults.append(f"entry {link.number:,} does not follow from the one before it")
            is_text_whole = link.is_blanked or link.computed_digest() == link.detail_digest
            is_as_recorded = link.number != head.get("number") or link.hash == head["hash"]
            if not (is_text_whole and is_as_recorded and link.computed_hash() == link.hash):
                faults.append(f"entry {link.number:,} has been changed")
            if link.is_blanked:
                blanked.add(link.number)
            erased.update(link.erases)
            expected = link.number + 1
            previous = link.hash
        if expected <= last:
            faults.append(f"entry {expected:,} is missing, damaged or out of place")
        return faults + [
            f"entry {number:,} has lost its text without an erasure" for number in sorted(blanked - erased)
        ]

    def _path(self, number: int) -> Location:
        return self.folder / f"{number:0{_DIGITS}}.json"
