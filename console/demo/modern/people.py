"""The made-up company's people: their teams, habits and calendars. Nobody here is real."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random

from conro.console.demo.modern import teams
from conro.console.demo.modern.places import BRANCH, BUSINESS_CITIES, DOMAIN, HEAD_OFFICE, RESORTS, Place, days_from
from conro.console.demo.modern.teams import Team

_GIVEN_NAMES = ("Ada", "Bo", "Cy", "Dee", "Eli", "Fay", "Gus", "Hal", "Ivy", "Jo", "Kit", "Lou", "Max")
_SURNAMES = ("Example", "Placeholder", "Madeup", "Fictitious", "Specimen", "Notreal", "Invented")


@dataclass(frozen=True)
class Habits:
    starts: float  # The person comes to work at about this hour.
    pace: float  # It is 1 for someone who does as much as their team's mean.
    home_days: list[int]  # Monday is 0.
    sites: list[str]
    # The rest are chances.
    works_late: float
    explores: float  # A visit goes to a site that hardly anyone knows.
    shuts_down: float  # The laptop is shut down at the day's end, and not just locked.
    uses_drive: float
    mails_home: float


@dataclass(eq=False)
class Person:
    number: int
    team: Team
    office: Place
    habits: Habits
    joined: date = date(2022, 3, 1)
    moved: date | None = None
    former_team: Team | None = None
    notice_given: date | None = None
    last_day: date | None = None
    new_laptop: date | None = None
    leave: dict[date, Place] = field(default_factory=dict)  # It says where each day off is spent.
    trips: dict[date, Place] = field(default_factory=dict)

    @property
    def user(self) -> str:
        return f"demo{self.number:04}"

    @property
    def name(self) -> str:
        return f"{_GIVEN_NAMES[self.number % len(_GIVEN_NAMES)]} {_SURNAMES[self.number % len(_SURNAMES)]}"

    @property
    def mail(self) -> str:
        return f"{self.user}@{DOMAIN}"

    @property
    def private_mail(self) -> str:
        return f"made-up-{self.number}@gmail.com"  # Gmail allows no hyphen, so this is nobody's address.

    @property
    def home_address(self) -> str:
        return f"2001:db8:{self.number:x}::1"

    def laptop_on(self, day: date) -> str:
        is_replaced = self.new_laptop is not None and day >= self.new_laptop
        return f"LT-{self.number:04}B" if is_replaced else f"LT-{self.number:04}"

    def team_on(self, day: date) -> Team:
        return self.former_team if self.former_team and self.moved and day < self.moved else self.team

    def place_on(self, day: date) -> Place:
        return self.leave.get(day) or self.trips.get(day) or self.office

    def address_on(self, day: date) -> str:
        place = self.place_on(day)
        if place is self.office and day.weekday() in self.habits.home_days:
            return self.home_address
        return place.address

    def is_employed_on(self, day: date) -> bool:
        return self.joined <= day <= (self.last_day or date.max)

    def works_on(self, day: date) -> bool:
        is_day_off = day.weekday() >= 5 or day in self.leave or f"{day:%m-%d}" in self.office.public_holidays
        return self.is_employed_on(day) and not is_day_off


def hire(people: int, seed: int) -> list[Person]:
    """Make the staff. Each forty fill the teams exactly, and any more are spread over them in proportion."""
    seats = [((seat + 0.5) / team.size, team) for team in teams.TEAMS for seat in range(team.size)]
    roster = [team for _, team in sorted(seats, key=lambda seat: seat[0])]
    staff = []
    for number in range(1, people + 1):
        chance = Random(f"{seed}:hire:{number}")
        office = BRANCH if chance.random() < 0.3 else HEAD_OFFICE
        staff.append(Person(number, roster[(number - 1) % len(roster)], office, _habits(chance)))
    return staff


def _habits(chance: Random) -> Habits:
    sites = chance.sample(teams.PASTIME_SITES, 8)
    for optional, share in (teams.PRIVATE_SITES, 0.45), (teams.ASSISTANTS, 0.4):
        if chance.random() < share:
            sites.insert(chance.randrange(4), chance.choice(optional))
    return Habits(
        starts=chance.gauss(8.7, 0.8),
        pace=chance.lognormvariate(0, 0.35),
        home_days=chance.sample(range(5), chance.choice([0, 1, 2, 2, 3])),
        sites=sites,
        works_late=chance.choice([0.01, 0.01, 0.05, 0.25]),
        explores=chance.choice([0.02, 0.04, 0.15]),
        shuts_down=chance.choice([0.05, 0.05, 0.05, 0.9]),
        uses_drive=chance.choice([0, 0, 0, 0.005, 0.06]),
        mails_home=chance.choice([0, 0.01, 0.04]),
    )


def fill_calendar(person: Person, days: list[date], chance: Random) -> None:
    """Give a person the leave, the trips and the changes that come to anyone in the course of these days."""
    travels = 0.08 if person.team in (teams.SALES, teams.PRODUCT) else 0.005
    for monday in (day for day in days[:-13] if day.weekday() == 0):
        if chance.random() < 0.06:
            place = chance.choice(RESORTS) if chance.random() < 0.5 else person.office
            person.leave |= dict.fromkeys(days_from(monday, chance.choice([7, 7, 14])), place)
        elif chance.random() < travels:
            person.trips |= dict.fromkeys(days_from(monday + timedelta(1), 3), chance.choice(BUSINESS_CITIES))
    person.leave |= {day: person.office for day in days if day not in person.leave and chance.random() < 0.025}
    years = len(days) / 365
    if chance.random() < years / 4:
        person.new_laptop = person.new_laptop or chance.choice(days)
    elif chance.random() < years / 6:
        person.joined = max(person.joined, chance.choice(days))
