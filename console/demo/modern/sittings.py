"""A sitting is a stretch of time in which one account is in use on one device. It records what is done in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from random import Random
from typing import NamedTuple

from conro.console.demo.modern.documents import KB, Document
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import HOUR, MINUTE, Place
from conro.sessionizer.actions import Action


class Record(NamedTuple):
    time: float
    sitting: "Sitting"
    action: Action
    target: str = ""  # It is a site, an application, a drive, or recipients parted by semicolons.
    amount: int = 0  # It counts bytes, or a print job's pages.
    document: Document | None = None
    failed: bool = False


@dataclass(eq=False)
class Sitting:
    account: Person
    laptop: str  # It is empty on a device that is not the company's, which only the cloud's logs see.
    place: Place
    address: str
    start: float
    end: float
    chance: Random
    records: list[Record] = field(default_factory=list)

    @property
    def day(self) -> date:
        return self.place.day_of(self.start)

    @property
    def is_in_office(self) -> bool:
        return self.address == self.account.office.address

    def burst(self, minutes: float) -> "Sitting":
        """Return some minutes of this sitting, for acts that come close together. It shares these records."""
        seconds = min(minutes * MINUTE, self.end - self.start)
        start = self.chance.uniform(self.start, self.end - seconds)
        return replace(self, start=start, end=start + seconds)

    def step(self, number: int, of: int) -> "Sitting":
        """Return one of several equal steps, counted from 1, for acts that have an order. It shares these records."""
        seconds = (self.end - self.start) / of
        return replace(self, start=self.start + (number - 1) * seconds, end=self.start + number * seconds)

    def do(
        self, action: Action, target: str = "", amount: int = 0, document: Document | None = None, failed: bool = False
    ) -> None:
        """Record an act at some moment of the sitting."""
        time = self.chance.uniform(self.start + 2, self.end - 2)
        self.records.append(Record(time, self, action, target, amount, document, failed))

    def handle(self, action: Action, documents: Iterable[Document], target: str = "") -> None:
        """Do the same with each of the documents."""
        for document in documents:
            self.do(action, target, document.size, document)

    def visit(self, site: str, times: int = 1) -> None:
        for _ in range(times):
            self.do(Action.VISIT, site, self.chance.randint(400, 4000))

    def sign_in(self, failures: int = 0, application: str = "Office 365 SharePoint Online") -> None:
        """Sign in to the cloud as the sitting begins, after some wrong passwords."""
        for attempt in range(failures + 1):
            time = self.start + 1 + 15 * attempt
            self.records.append(Record(time, self, Action.SIGN_IN, application, failed=attempt < failures))

    def mail(self, recipients: Iterable[str], attached: Iterable[Document] = ()) -> None:
        encoded = sum(document.size for document in attached) * 4 // 3
        size = int(25 * KB * self.chance.lognormvariate(0, 0.7)) + encoded
        self.do(Action.SEND, ";".join(recipients), min(size, 35_000 * KB))  # Exchange takes no larger mail.

    def print_out(self, document: Document, pages: int) -> None:
        self.do(Action.PRINT, f"{self.place.city}-Printer", pages, document)

    def copy_to_drive(self, serial: str, documents: Iterable[Document]) -> None:
        self.records.append(Record(self.start + 1, self, Action.CONNECT, serial))
        self.handle(Action.COPY_TO_DRIVE, documents)


def sit(person: Person, day: date, hour: float, hours: float, chance: Random) -> Sitting:
    """Seat a person at their own laptop, wherever they work on that day."""
    place = person.place_on(day)
    start = place.moment(day, hour)
    return Sitting(person, person.laptop_on(day), place, person.address_on(day), start, start + hours * HOUR, chance)


def sit_at_home(person: Person, day: date, hour: float, hours: float, chance: Random) -> Sitting:
    """Seat a person at their own laptop at home, or in their hotel."""
    sitting = sit(person, day, hour, hours, chance)
    return replace(sitting, address=person.home_address) if sitting.is_in_office else sitting


def on_phone(person: Person, day: date, hour: float, chance: Random) -> Sitting:
    """Give a person a few minutes on their phone, whose address changes all the time."""
    sitting = sit(person, day, hour, 0.15, chance)
    return replace(sitting, laptop="", address=f"198.51.100.{chance.randint(1, 254)}")
