"""Puts the made-up company together: its staff, their ordinary days and the episodes."""

from dataclasses import dataclass
from datetime import timedelta
from random import Random

from conro.console.demo.modern.duties import DUTIES
from conro.console.demo.modern.episodes import Diary, Episode, Scene
from conro.console.demo.modern.incidents import INCIDENTS
from conro.console.demo.modern.life_events import LIFE_EVENTS
from conro.console.demo.modern.people import Person, fill_calendar, hire
from conro.console.demo.modern.places import BRANCH, HEAD_OFFICE, LAST_DAY, LIVE_DAYS, LIVE_FROM, days_from
from conro.console.demo.modern.routine import Routine
from conro.console.demo.modern.screens import laptop_records
from conro.console.demo.modern.sittings import Record, Sitting

LOOKALIKES = LIFE_EVENTS + DUTIES
PEOPLE = 60
DAYS = 112
#: With fewer, some episode would have nobody to cast, or there would be too little history to train on.
FEWEST_PEOPLE = 40
FEWEST_DAYS = LIVE_DAYS + 21
LIVE_START = HEAD_OFFICE.moment(LIVE_FROM)
_END = BRANCH.moment(LAST_DAY, 24)


@dataclass(frozen=True)
class Window:
    """The time from the first to the last act of an episode in one sitting."""

    episode: Episode
    account: Person
    start: float
    end: float


@dataclass(frozen=True)
class Company:
    staff: list[Person]
    records: list[Record]  # They are in order of time.
    incidents: list[Window]
    lookalikes: list[Window]
    #: It counts the days of the live weeks on which a person did something. A locked laptop's calls make no such day.
    person_days: int


def make_company(people: int = PEOPLE, days: int = DAYS, seed: int = 0) -> Company:
    """Make up a company. Its last six weeks hold the incidents, and more days make a longer history before them."""
    if people < FEWEST_PEOPLE or days < FEWEST_DAYS:
        raise ValueError(f"the made-up company needs at least {FEWEST_PEOPLE} people and {FEWEST_DAYS} days")
    staff = hire(people, seed)
    cast = _cast(staff, Random(f"{seed}:cast"))
    diary = _ordinary_days(staff, set(cast.values()), days, seed)
    played = {
        episode: list(episode.acts(Scene(cast.get(episode, staff[0]), diary, Random(f"{seed}:{episode.name}"))))
        for episode in INCIDENTS + LOOKALIKES
    }
    sittings = [sitting for theirs in diary.values() for of_day in theirs.values() for sitting in of_day]
    sittings += [sitting for of_episode in played.values() for sitting in of_episode]
    records = [record for sitting in sittings for record in sitting.records]
    records += laptop_records(sittings, _END, seed)
    records.sort(key=lambda record: record.time)
    active = {(sitting.account, sitting.day) for sitting in sittings if sitting.address and sitting.day >= LIVE_FROM}
    return Company(staff, records, _windows(INCIDENTS, played), _windows(LOOKALIKES, played), len(active))


def _cast(staff: list[Person], chance: Random) -> dict[Episode, Person]:
    free = chance.sample(staff, len(staff))
    cast = {}
    for episode in INCIDENTS + LOOKALIKES:
        if episode.team:
            cast[episode] = next(person for person in free if person.team is episode.team)
            free.remove(cast[episode])
            if episode.prepare:
                episode.prepare(cast[episode], chance)
    return cast


def _ordinary_days(staff: list[Person], cast: set[Person], count: int, seed: int) -> Diary:
    days = days_from(LAST_DAY - timedelta(count - 1), count)
    diary = {}
    for person in staff:
        chance = Random(f"{seed}:days:{person.number}")
        # Those who are cast have to be there for their episodes, so chance fills only their history.
        fill_calendar(person, days[:-LIVE_DAYS] if person in cast else days, chance)
        routine = Routine(person, staff, chance)
        diary[person] = {day: routine.day(day) for day in days}
    return diary


def _windows(episodes: tuple[Episode, ...], played: dict[Episode, list[Sitting]]) -> list[Window]:
    windows = []
    for episode in episodes:
        for sitting in played[episode]:
            times = [record.time for record in sitting.records]
            windows.append(Window(episode, sitting.account, min(times), max(times)))
    return windows
