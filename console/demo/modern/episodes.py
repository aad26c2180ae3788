"""An episode is something out of the ordinary: an incident, or an innocent thing that looks like one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from random import Random

from conro.console.demo.modern.documents import Document
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import HOUR, MINUTE, days_from, live_day
from conro.console.demo.modern.sittings import Sitting, sit
from conro.console.demo.modern.teams import Team
from conro.sessionizer.actions import Action

#: It holds each person's ordinary sittings, by day.
Diary = dict[Person, dict[date, list[Sitting]]]


@dataclass(frozen=True)
class Scene:
    """What an episode has to work with. Its methods are about `person`, who is at first the one cast for it."""

    person: Person
    diary: Diary
    chance: Random

    def everyone(self, *teams: Team) -> list["Scene"]:
        """Return this scene for each member of the teams, or of the whole company."""
        return [replace(self, person=person) for person in self.diary if not teams or person.team in teams]

    def workdays(self, since: date = date.min) -> list[date]:
        return [day for day in self.diary[self.person] if day >= since and self.person.works_on(day)]

    def some_workdays(self, count: int, in_office: bool = False) -> list[date]:
        """Choose working days in a row, somewhere in the live weeks before the last one's Wednesday."""
        days = [day for day in self.workdays(live_day(1)) if day < live_day(37)]
        if in_office:
            days = [day for day in days if self.person.address_on(day) == self.person.office.address]
        first = self.chance.randint(0, len(days) - count)
        return days[first : first + count]

    def some_of(self, documents: list[Document], least: int, most: int) -> list[Document]:
        return self.chance.sample(documents, self.chance.randint(least, most))

    def at_laptop(self, day: date) -> list[Sitting]:
        return [sitting for sitting in self.diary[self.person][day] if sitting.laptop]

    def during(self, day: date, minutes: float) -> Sitting:
        """Return some minutes of a working day's morning or afternoon, with no records yet."""
        sitting = self.chance.choice(self.at_laptop(day)[:2])
        return replace(sitting, chance=self.chance, records=[]).burst(minutes)

    def after_work(self, day: date, hours: float) -> Sitting:
        """Keep the person where they worked that day, from a little after they would have left."""
        morning = self.at_laptop(day)[0]
        left = max(sitting.end for sitting in self.at_laptop(day) if sitting.start < morning.start + 8 * HOUR)
        start = left + self.chance.uniform(10, 60) * MINUTE
        return replace(morning, start=start, end=start + hours * HOUR, chance=self.chance, records=[])

    def forward_mail(self, day: date, to: str, days: int) -> Iterator[Sitting]:
        """Set an inbox rule. The server then sends on what arrives in the next days, in the person's name."""
        sitting = self.during(day, 2)
        sitting.do(Action.FORWARD, to)
        yield sitting
        for later in days_from(day, days + 1)[1:]:
            server = replace(sit(self.person, later, 7, 13, self.chance), laptop="", address="")
            for _ in range(self.chance.randint(6, 14) if later.weekday() < 5 else 1):
                server.mail([to])
            yield server


@dataclass(frozen=True)
class Episode:
    name: str
    story: str
    acts: Callable[[Scene], Iterator[Sitting]]
    #: One member of this team is cast for the episode, and for no other. With no team, it is nobody's in particular.
    team: Team | None = None
    #: It changes the calendar of the person who is cast, before the ordinary days are made.
    prepare: Callable[[Person, Random], None] | None = None


def give_notice(person: Person, chance: Random) -> None:
    """The notice comes before the live weeks, so the watchlist tells the detector nothing of the future."""
    person.notice_given = live_day(-chance.randint(3, 7))
    person.last_day = live_day(chance.choice([18, 25, 32]))
