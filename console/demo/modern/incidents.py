"""The made-up company's incidents. Each is of a kind that court cases and breach reports describe again and again."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from random import Random

from conro.console.demo.modern import teams
from conro.console.demo.modern.documents import folder_of, library
from conro.console.demo.modern.episodes import Episode, Scene, give_notice
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import Place, live_day
from conro.console.demo.modern.sittings import Sitting, sit, sit_at_home
from conro.sessionizer.actions import Action

_SUBCONTRACTOR = Place("Auckland", "NZ", "Pacific/Auckland", "203.0.113.99")


def _leavers_haul(scene: Scene) -> Iterator[Sitting]:
    first, second = scene.workdays()[-4:-2]
    documents = scene.some_of(library("Engineering"), 400, 900)
    taking = scene.during(first, 60)
    taking.handle(Action.FILE_DOWNLOAD, documents)
    yield taking
    sending = scene.during(second, 45)
    site = scene.chance.choice(["drive.google.com", "www.dropbox.com", "www.icloud.com"])
    sending.visit(site, 4)
    archives = scene.chance.randint(3, 12)
    for _ in range(archives):
        sending.do(Action.UPLOAD, site, sum(document.size for document in documents) // archives)
    yield sending


def _weekend_copy(scene: Scene) -> Iterator[Sitting]:
    saturday = live_day(5 + 7 * scene.chance.randrange(5))
    sitting = sit(scene.person, saturday, scene.chance.uniform(10, 19), 1.5, scene.chance)
    documents = scene.some_of(folder_of("Engineering", "Designs"), 120, 300)
    sitting.sign_in()
    sitting.step(1, of=2).handle(Action.FILE_DOWNLOAD, documents)
    sitting.step(2, of=2).copy_to_drive("575836314142", documents)
    yield sitting


def _dismiss(person: Person, chance: Random) -> None:
    """A dismissal comes without notice, and nobody puts it on the watchlist. Only the directory has the date."""
    person.last_day = live_day(chance.choice([8, 16, 22, 30]))


def _sabotage(scene: Scene) -> Iterator[Sitting]:
    day = scene.workdays()[-1] + timedelta(scene.chance.randint(2, 4))
    sitting = replace(sit_at_home(scene.person, day, scene.chance.uniform(19, 23), 0.7, scene.chance), laptop="")
    sitting.sign_in()
    sitting.handle(Action.FILE_DELETE, scene.some_of(library("IT") + library("Finance"), 300, 800))
    yield sitting


def _borrowed_account(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1)
    owners = [other.person for other in scene.everyone(teams.PEOPLE)]
    sitting = replace(scene.after_work(day, 0.6), account=min(owners, key=lambda owner: owner.joined))
    sitting.sign_in(failures=scene.chance.randint(1, 3))
    salaries = scene.some_of(folder_of("People", "Salaries"), 15, 40)
    sitting.step(2, of=3).handle(Action.FILE_OPEN, salaries)
    sitting.step(3, of=3).handle(Action.FILE_DOWNLOAD, salaries[:8])
    yield sitting


def _printed_roadmap(scene: Scene) -> Iterator[Sitting]:
    for day in scene.some_workdays(2, in_office=True):
        sitting = scene.after_work(day, 1)
        for document in scene.some_of(folder_of("Product", "Roadmap"), 8, 16):
            sitting.step(1, of=2).handle(Action.FILE_OPEN, [document])
            sitting.step(2, of=2).print_out(document, scene.chance.randint(10, 50))
        yield sitting


def _public_links(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1)
    sitting = scene.during(day, 40)
    plans = scene.some_of(folder_of("Marketing", "Launches") + folder_of("Product", "Roadmap"), 10, 25)
    sitting.step(1, of=2).handle(Action.SHARE_LINK, plans)
    sitting.step(2, of=2).mail(["made-up-contact@rival.example"])
    yield sitting


def _outsourced_job(scene: Scene) -> Iterator[Sitting]:
    for day in scene.some_workdays(6):
        start = _SUBCONTRACTOR.moment(day, scene.chance.uniform(8.5, 10))
        end = _SUBCONTRACTOR.moment(day, scene.chance.uniform(15, 17))
        sitting = Sitting(scene.person, "", _SUBCONTRACTOR, _SUBCONTRACTOR.address, start, end, scene.chance)
        sitting.sign_in()
        documents = scene.some_of(folder_of("Engineering", "Firmware"), 4, 10)
        sitting.step(1, of=2).handle(Action.FILE_DOWNLOAD, documents)
        sitting.step(2, of=2).handle(Action.FILE_UPLOAD, documents[:3])
        yield sitting


def _forwarding_rule(scene: Scene) -> Iterator[Sitting]:
    (day,) = scene.some_workdays(1)
    yield from scene.forward_mail(day, "made-up-trader@proton.me", days=3)


def _trickle_home(scene: Scene) -> Iterator[Sitting]:
    for day in sorted(scene.chance.sample(scene.some_workdays(15), 9)):
        sitting = scene.during(day, 10)
        accounts = scene.some_of(folder_of("Sales", "Accounts"), 2, 4)
        sitting.step(1, of=2).handle(Action.FILE_DOWNLOAD, accounts)
        sitting.step(2, of=2).mail([scene.person.private_mail], accounts)
        yield sitting


def _snooping(scene: Scene) -> Iterator[Sitting]:
    for day in scene.some_workdays(9)[::2]:
        sitting = scene.during(day, 30)
        sitting.handle(Action.FILE_OPEN, scene.some_of(folder_of("People", "Reviews"), 5, 15))
        yield sitting


#: The loudest come first.
INCIDENTS = (
    Episode(
        "a leaver's haul",
        "An engineer who has given notice downloads hundreds of files, and next day puts them in personal storage.",
        _leavers_haul,
        teams.ENGINEERING,
        give_notice,
    ),
    Episode(
        "a weekend copy",
        "An engineer copies the designs to a drive on a Saturday.",
        _weekend_copy,
        teams.ENGINEERING,
    ),
    Episode(
        "sabotage after dismissal",
        "A dismissed administrator whose account was left open deletes hundreds of files from home.",
        _sabotage,
        teams.IT,
        _dismiss,
    ),
    Episode(
        "a borrowed account",
        "A support agent logs on to their own laptop as someone from HR, and reads the salaries.",
        _borrowed_account,
        teams.SUPPORT,
    ),
    Episode(
        "a printed roadmap",
        "A product manager stays late twice, and prints hundreds of pages.",
        _printed_roadmap,
        teams.PRODUCT,
    ),
    Episode(
        "links for a rival",
        "A marketer makes public links to the launch plans, and mails a competitor.",
        _public_links,
        teams.MARKETING,
    ),
    Episode(
        "an outsourced job",
        "An engineer lets a subcontractor abroad work in their account.",
        _outsourced_job,
        teams.ENGINEERING,
    ),
    Episode(
        "a forwarding rule",
        "An accountant has all their mail forwarded to an outsider for three days.",
        _forwarding_rule,
        teams.FINANCE,
    ),
    Episode(
        "a trickle of mail home",
        "For three weeks, a seller who has not yet resigned mails a few customer files to a private address.",
        _trickle_home,
        teams.SALES,
    ),
    Episode(
        "snooping",
        "A support agent reads colleagues' reviews on five days. Nothing leaves the company.",
        _snooping,
        teams.SUPPORT,
    ),
)
