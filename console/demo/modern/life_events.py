"""Look-alikes that come from a change in someone's working life: joining, moving, leaving, travel and new laptops."""

from collections.abc import Iterator
from datetime import timedelta
from random import Random

from conro.console.demo.modern import teams
from conro.console.demo.modern.documents import COMPANY_WIDE, library, onedrive
from conro.console.demo.modern.episodes import Episode, Scene, give_notice
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import BUSINESS_CITIES, RESORTS, days_from, live_day
from conro.console.demo.modern.sittings import Sitting, on_phone
from conro.sessionizer.actions import Action


def _join(person: Person, chance: Random) -> None:
    person.joined = live_day(7 * chance.randrange(4))


def _first_days(scene: Scene) -> Iterator[Sitting]:
    for theirs in scene.everyone():
        person = theirs.person
        if person.joined in scene.diary[person]:
            for day in theirs.workdays()[:3]:
                sitting = theirs.during(day, 120)
                sitting.handle(Action.FILE_OPEN, scene.some_of(library(COMPANY_WIDE), 10, 25))
                sitting.handle(Action.FILE_DOWNLOAD, scene.some_of(library(person.team.name), 10, 40))
                yield sitting


def _move(person: Person, chance: Random) -> None:
    person.moved = live_day(7 * chance.randrange(1, 4))
    person.former_team = person.team
    person.team = teams.SALES


def _new_team(scene: Scene) -> Iterator[Sitting]:
    for day in scene.workdays(scene.person.moved or live_day(0))[:3]:
        sitting = scene.during(day, 120)
        documents = scene.some_of(library(scene.person.team.name), 20, 50)
        sitting.handle(Action.FILE_OPEN, documents)
        sitting.handle(Action.FILE_DOWNLOAD, documents[::3])
        yield sitting


def _handover(scene: Scene) -> Iterator[Sitting]:
    person = scene.person
    successor = next(other.person for other in scene.everyone(person.team) if not other.person.last_day)
    *_, last_but_one, last = scene.workdays()
    tidying = scene.during(last_but_one, 90)
    documents = scene.some_of(onedrive(person.user), 60, 120)
    tidying.step(1, of=2).handle(Action.SHARE, documents[:25], successor.mail)
    tidying.step(2, of=2).handle(Action.FILE_DELETE, documents[25:])
    yield tidying
    farewell = scene.during(last, 20)
    farewell.mail([colleague.mail for colleague in list(scene.diary)[:40] if colleague is not person])
    farewell.mail([person.private_mail], [min(documents, key=lambda document: document.size)])
    yield farewell


def _replace_laptop(person: Person, chance: Random) -> None:
    person.new_laptop = live_day(chance.randint(1, 30))


def _first_sync(scene: Scene) -> Iterator[Sitting]:
    for theirs in scene.everyone():
        person = theirs.person
        for day in theirs.workdays(person.new_laptop)[:1] if person.new_laptop else []:
            sitting = theirs.during(day, 50)
            shared = scene.some_of(library(person.team_on(day).name), 100, 500)
            sitting.handle(Action.FILE_SYNC, onedrive(person.user) + shared)
            yield sitting


def _book_holiday(person: Person, chance: Random) -> None:
    person.leave |= dict.fromkeys(days_from(live_day(7 * chance.randrange(4)), 12), chance.choice(RESORTS))


def _holidays_abroad(scene: Scene) -> Iterator[Sitting]:
    for person in scene.diary:
        abroad = [day for day, place in person.leave.items() if place in RESORTS and person.is_employed_on(day)]
        for day in abroad[1::3]:
            sitting = on_phone(person, day, scene.chance.uniform(8, 22), scene.chance)
            sitting.sign_in(application="Outlook Mobile")
            sitting.handle(Action.FILE_OPEN, scene.some_of(library(person.team_on(day).name), 0, 2))
            yield sitting


def _book_trip(person: Person, chance: Random) -> None:
    person.trips |= dict.fromkeys(days_from(live_day(1 + 7 * chance.randrange(2, 5)), 4), BUSINESS_CITIES[-1])


def _business_trips(scene: Scene) -> Iterator[Sitting]:
    for theirs in scene.everyone():
        person = theirs.person
        for day in filter(person.works_on, person.trips):
            sitting = theirs.during(day, 20)
            is_first_day = day - timedelta(1) not in person.trips
            sitting.visit(f"wifi.hotel-{sitting.place.city.lower()}.example")
            if is_first_day:
                sitting.handle(Action.FILE_DOWNLOAD, scene.some_of(library(person.team_on(day).name), 5, 25))
            yield sitting


LIFE_EVENTS = (
    Episode("a joiner's first days", "A newcomer reads and downloads widely.", _first_days, teams.ENGINEERING, _join),
    Episode("a move to another team", "A support agent moves to Sales, and reads in.", _new_team, teams.SUPPORT, _move),
    Episode(
        "a leaver's handover",
        "A seller on the watchlist shares files with a successor, deletes the rest, and mails a payslip home.",
        _handover,
        teams.SALES,
        give_notice,
    ),
    Episode(
        "a new laptop's first sync",
        "A new laptop fetches hundreds of its owner's files.",
        _first_sync,
        teams.ENGINEERING,
        _replace_laptop,
    ),
    Episode(
        "a holiday abroad",
        "Someone on leave looks in from a phone in another country.",
        _holidays_abroad,
        teams.SALES,
        _book_holiday,
    ),
    Episode(
        "a business trip",
        "Someone works from a hotel in another country, often in another time zone.",
        _business_trips,
        teams.SALES,
        _book_trip,
    ),
)
