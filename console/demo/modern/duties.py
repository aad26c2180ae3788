"""Look-alikes that come with the job: deadlines, audits, backups, night calls and the like."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from random import Random

from conro.console.demo.modern import teams
from conro.console.demo.modern.documents import MB, folder_of, library, onedrive
from conro.console.demo.modern.episodes import Episode, Scene
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import MINUTE, days_from, live_day
from conro.console.demo.modern.sittings import Sitting, sit_at_home
from conro.sessionizer.actions import Action


def _new_tool(scene: Scene) -> Iterator[Sitting]:
    launch = live_day(scene.chance.randint(7, 21))
    for theirs in scene.everyone():
        for number, day in enumerate(theirs.workdays(launch + timedelta(scene.chance.randrange(4)))):
            sitting = theirs.during(day, 40)
            sitting.visit("app.whiteboard.example", scene.chance.randint(1, 4) if number else 12)
            if number:  # From the second day on, the tool is part of the person's routine.
                theirs.at_laptop(day)[0].records += sitting.records
            else:
                documents = scene.some_of(onedrive(theirs.person.user), 0, 10)
                sitting.handle(Action.UPLOAD, documents, "app.whiteboard.example")
                yield sitting


def _is_near_quarters_end(day: date) -> bool:
    return (day.month % 3 == 0 and day.day >= 27) or (day.month % 3 == 1 and day.day <= 6)


def _quarters_end(scene: Scene) -> Iterator[Sitting]:
    for theirs in scene.everyone(teams.FINANCE):
        for day in filter(_is_near_quarters_end, theirs.workdays()):
            sitting = theirs.after_work(day, scene.chance.uniform(1, 3.5))
            documents = scene.some_of(library("Finance") + folder_of("Sales", "Accounts"), 20, 70)
            sitting.handle(Action.FILE_DOWNLOAD, documents)
            sitting.handle(Action.FILE_WRITE, documents[::4])
            for document in documents[:4] if sitting.is_in_office else []:
                sitting.print_out(document, scene.chance.randint(5, 40))
            yield sitting


def _auditors_upload(scene: Scene) -> Iterator[Sitting]:
    day = scene.workdays(live_day(scene.chance.randint(21, 32)))[0]
    sitting = scene.during(day, 80)
    documents = scene.some_of(library("Finance"), 60, 150)
    sitting.step(1, of=3).handle(Action.FILE_DOWNLOAD, documents)
    sitting.step(2, of=3).handle(Action.UPLOAD, documents, "portal.auditors.example")
    sitting.step(3, of=3).mail(["made-up-contact@auditors.example"])
    yield sitting


def _weekly_backup(scene: Scene) -> Iterator[Sitting]:
    for day in scene.workdays():
        if day.weekday() == 4:
            sitting = scene.after_work(day, 0.7)
            documents = scene.some_of(folder_of("IT", "Configurations"), 80, 120)
            sitting.step(1, of=2).handle(Action.FILE_DOWNLOAD, documents)
            sitting.step(2, of=2).copy_to_drive("4E41384B5550", documents)
            yield sitting


def _on_call(scene: Scene) -> Iterator[Sitting]:
    rota = [theirs.person for theirs in scene.everyone(teams.ENGINEERING, teams.IT)][:8]
    for day in scene.diary[scene.person]:
        person = rota[day.isocalendar().week % len(rota)]
        if scene.chance.random() < 0.25 and person.is_employed_on(day) and day not in person.leave:
            sitting = sit_at_home(person, day, scene.chance.uniform(0, 4), scene.chance.uniform(0.3, 1.5), scene.chance)
            sitting.sign_in()
            for site in "pager.example", "monitoring.corp.example", "git.corp.example":
                sitting.visit(site, scene.chance.randint(2, 8))
            sitting.handle(Action.FILE_OPEN, scene.some_of(folder_of("IT", "Runbooks"), 1, 4))
            yield sitting


def _help_desk(scene: Scene) -> Iterator[Sitting]:
    for day in scene.workdays():
        colleague = scene.chance.choice(scene.everyone())
        if colleague.person is not scene.person and colleague.person.works_on(day) and scene.chance.random() < 0.4:
            morning = colleague.at_laptop(day)[0]
            lunch = replace(morning, start=morning.end + 2 * MINUTE, end=morning.end + 25 * MINUTE)
            sitting = replace(lunch, account=scene.person, chance=scene.chance, records=[])
            sitting.visit("drivers.laptop-maker.example", 3)
            yield sitting


def _forgotten_password(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1)
    sitting = scene.during(day, 10)
    sitting.sign_in(failures=scene.chance.randint(5, 9))
    yield sitting


def _trade_fair(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1, in_office=True)
    sitting = scene.during(day, 100)
    brochures = scene.some_of(folder_of("Marketing", "Brochures"), 15, 30)
    sitting.step(1, of=3).handle(Action.FILE_DOWNLOAD, brochures)
    sitting.step(2, of=3).copy_to_drive("0401A7C3F2E9", brochures)
    sitting.step(3, of=3).print_out(brochures[0], scene.chance.randint(150, 300))
    sitting.step(3, of=3).do(Action.UPLOAD, "wetransfer.com", scene.chance.randint(150, 600) * MB)
    yield sitting


def _clean_up(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1)
    sitting = scene.during(day, 90)
    sitting.handle(Action.FILE_DELETE, scene.some_of(folder_of("Legal", "Contracts"), 100, 250))
    yield sitting


def _book_leave(person: Person, chance: Random) -> None:
    person.leave |= dict.fromkeys(days_from(live_day(7 * chance.randrange(1, 5)), 5), person.office)


def _cover_for_leave(scene: Scene) -> Iterator[Sitting]:
    person = scene.person
    deputy = next(other.person for other in scene.everyone(person.team) if other.person is not person)
    last_workday = max(day for day in scene.workdays() if day < max(person.leave))
    yield from scene.forward_mail(last_workday, deputy.mail, days=7)


DUTIES = (
    Episode("a tool that everyone adopts", "Within a week, all start to upload to a new site.", _new_tool),
    Episode("a quarter's end", "Finance stays late, downloads and prints.", _quarters_end),
    Episode(
        "an auditor's upload",
        "An accountant uploads the books to a portal that nobody has used before.",
        _auditors_upload,
        teams.FINANCE,
    ),
    Episode("a weekly backup", "An administrator fills a drive each Friday evening.", _weekly_backup, teams.IT),
    Episode("on-call nights", "Engineers take weekly turns at being woken.", _on_call),
    Episode("the help desk", "An administrator logs on to colleagues' laptops.", _help_desk, teams.IT),
    Episode("a forgotten password", "Many failures end in a success.", _forgotten_password, teams.ENGINEERING),
    Episode(
        "a trade fair",
        "A marketer prints brochures, fills a drive, and sends the stand's film by a transfer service.",
        _trade_fair,
        teams.MARKETING,
    ),
    Episode("a clean-up", "A lawyer deletes the contracts that have expired.", _clean_up, teams.LEGAL),
    Episode(
        "cover for leave",
        "An accountant has their mail forwarded to a colleague for a week.",
        _cover_for_leave,
        teams.FINANCE,
        _book_leave,
    ),
)
