"""The made-up staff and their ordinary days, as records of CERT's logs."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from itertools import accumulate

DOMAIN = "corp.example"
_TOPICS = ("news", "maps", "docs", "shop", "wiki", "forum", "weather", "sport", "travel", "bank", "video", "code")
COMMON_SITES = [f"{topic}{k}.example" for k in range(1, 26) for topic in _TOPICS]
_ENDINGS = ["doc"] * 5 + ["pdf"] * 4 + ["txt", "jpg", "zip"]


@dataclass(frozen=True, order=True)
class Record:
    time: datetime
    log: str
    user: str
    pc: str
    rest: str  # It holds the fields after the host, joined by commas.


@dataclass
class Person:
    user: str
    pc: str
    random: random.Random
    starts: float = 8.5  # The person comes to work at about this hour.
    drive_uses: int = 0  # The person connects a drive at most this often on an ordinary day.
    explores: float = 0.01  # This share of visits goes to a new site.
    evenings: float = 0.0  # This share of days has a second session in the evening.
    roams: bool = False  # An administrator also logs on to other people's hosts.
    away: list[tuple[date, date]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.sites = self.random.sample(COMMON_SITES[:40], 10) + self.random.sample(COMMON_SITES[40:], 25)
        self._weights = list(accumulate(1 / rank for rank in range(1, len(self.sites) + 1)))
        self._visits = self.random.randint(12, 40)

    def works_on(self, day: date) -> bool:
        return day.weekday() < 5 and not any(first <= day <= last for first, last in self.away)

    def day(self, day: date, hosts: list[str]) -> Iterator[Record]:
        if not self.works_on(day):
            return
        start, hours = self.at(day, self.starts - 0.5, 0.4), self.random.uniform(8.6, 9.2)
        yield from self.session(start, hours)
        yield from self.ordinary_work(start, hours)
        if self.random.random() < self.evenings:
            yield from self.session(late := self.at(day, 21, 1.5), 1)
            yield from (self.visit(self.within(late, 1), self.site()) for _ in range(4))
        for k in range(self.random.randint(0, 2) * self.roams):
            yield from self.session(self.at(day, self.starts + 2 + 3 * k, 1), 0.3, self.random.choice(hosts[::-1]))

    def ordinary_work(self, start: datetime, hours: float) -> Iterator[Record]:
        chance = self.random
        for _ in range(int(self._visits * chance.uniform(0.4, 1.3))):
            yield self.visit(self.within(start, hours), self.site())
        for _ in range(chance.randint(1, 6)):
            domain = DOMAIN if chance.random() < 0.75 else f"partner{chance.randint(1, 4)}.example"
            to = [f"contact{chance.randint(1, 60)}@{domain}" for _ in range(chance.choice([1, 1, 1, 2, 3]))]
            yield self.mail(self.within(start, hours), to, int(chance.random() < 0.2))
        if chance.random() < 0.3:  # CERT logs a screen unlock as a logon.
            yield Record(self.within(start, hours), "logon", self.user, self.pc, "Logon")
        for _ in range(chance.randint(0, self.drive_uses)):
            yield from self.drive(self.within(start, hours - 0.3), chance.randint(0, 3))

    def site(self) -> str:
        if self.random.random() < self.explores:
            return f"{self.random.choice(_TOPICS)}-{self.random.randrange(100_000)}.example"
        return self.random.choices(self.sites, cum_weights=self._weights)[0]

    def at(self, day: date, hour: float, spread: float) -> datetime:
        return self.within(datetime.combine(day, time()) + timedelta(minutes=round(60 * hour)), spread)

    def within(self, start: datetime, hours: float) -> datetime:
        return start + timedelta(seconds=self.random.randrange(1, int(hours * 3600)))

    def session(self, start: datetime, hours: float, pc: str | None = None) -> Iterator[Record]:
        if pc != self.pc:
            yield Record(start, "logon", self.user, pc or self.pc, "Logon")
            yield Record(start + timedelta(seconds=int(hours * 3600)), "logon", self.user, pc or self.pc, "Logoff")

    def visit(self, when: datetime, site: str) -> Record:
        return Record(when, "http", self.user, self.pc, f"http://{site}/page{self.random.randrange(900)}.html,")

    def mail(self, when: datetime, to: list[str], attachments: int = 0) -> Record:
        fields = f"{';'.join(to)},,,{self.user.lower()}@{DOMAIN},{self.random.randint(9_000, 60_000)},{attachments},"
        return Record(when, "email", self.user, self.pc, fields)

    def drive(self, when: datetime, files: int, pc: str | None = None, ending: str | None = None) -> Iterator[Record]:
        yield Record(when, "device", self.user, pc or self.pc, "Connect")
        for _ in range(files):
            name = f"{self.random.randrange(16**6):06X}.{ending or self.random.choice(_ENDINGS)}"
            yield Record(self.within(when, 0.2), "file", self.user, pc or self.pc, f"{name},")
        yield Record(when + timedelta(minutes=13), "device", self.user, pc or self.pc, "Disconnect")
