"""An ordinary day's work. It varies widely, and now and then it holds a little of what insiders do."""

from datetime import date
from itertools import pairwise
from random import Random

from conro.console.demo.modern import teams
from conro.console.demo.modern.documents import COMPANY_WIDE, Document, library, onedrive
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import HOUR
from conro.console.demo.modern.sittings import Sitting, on_phone, sit, sit_at_home
from conro.sessionizer.actions import Action

_VISITS_A_DAY = 20
_HOURS_A_DAY = 7
_FILE_ACTIONS = {
    Action.FILE_OPEN: 55,
    Action.FILE_WRITE: 22,
    Action.FILE_DOWNLOAD: 10,
    Action.FILE_SYNC: 6,
    Action.FILE_UPLOAD: 5,
    Action.FILE_DELETE: 2,
}


class Routine:
    """One person's working life."""

    def __init__(self, person: Person, staff: list[Person], chance: Random) -> None:
        self.person = person
        self.chance = chance
        teammates = [other for other in staff if other.team is person.team]
        known = 3 * chance.sample(teammates, min(len(teammates), 8)) + chance.sample(staff, 15)
        self.colleagues = [other for other in known if other is not person]
        self.first_file = chance.randrange(1000)

    def day(self, day: date) -> list[Sitting]:
        """Return the day's sittings, filled with what was done in them."""
        person, chance = self.person, self.chance
        if not person.is_employed_on(day) or day in person.leave:
            return []
        sittings = self._working_hours(day) if person.works_on(day) else []
        if chance.random() < person.habits.works_late / (1 if sittings else 3):
            hour = chance.uniform(20.5, 22) if sittings else chance.uniform(10, 20)
            sittings.append(sit_at_home(person, day, hour, chance.uniform(0.4, 1.8), chance))
        pace = person.habits.pace * chance.lognormvariate(0, 0.45)
        for sitting in sittings:
            self._work(sitting, pace * (sitting.end - sitting.start) / HOUR / _HOURS_A_DAY)
        if sittings:
            sittings[0].sign_in(failures=chance.choices([0, 1, 2], [95, 4, 1])[0])
            self._now_and_then(chance.choice(sittings))
        if chance.random() < 0.12:
            phone = on_phone(person, day, chance.uniform(6.5, 22.5), chance)
            phone.sign_in(application="Outlook Mobile")
            self._mail(phone)
            sittings.append(phone)
        return sittings

    def _working_hours(self, day: date) -> list[Sitting]:
        """Cut the day where the screen is locked: at lunch, and often for a meeting."""
        chance = self.chance
        start = chance.gauss(self.person.habits.starts, 0.35)
        breaks = [chance.uniform(3.2, 4.2)] + ([chance.uniform(5.8, 6.5)] if chance.random() < 0.5 else [])
        sittings = []
        for begins, ends in pairwise([0, *breaks, chance.triangular(7.6, 10, 8.5)]):
            away = chance.uniform(0.5, 0.9) if begins else 0
            sittings.append(sit(self.person, day, start + begins + away, ends - begins - away, chance))
        return sittings

    def _work(self, sitting: Sitting, days_of_work: float) -> None:
        chance = self.chance
        team = self.person.team_on(sitting.day)
        for _ in range(self._count(_VISITS_A_DAY * days_of_work)):
            self._browse(sitting, team)
        for _ in range(self._count(team.files * days_of_work)):
            (action,) = chance.choices(list(_FILE_ACTIONS), list(_FILE_ACTIONS.values()))
            sitting.handle(action, [self._document(sitting)])
        for _ in range(self._count(team.mails * days_of_work)):
            self._mail(sitting)
        for _ in range(self._count(team.print_jobs * days_of_work) if sitting.is_in_office else 0):
            sitting.print_out(self._document(sitting), 1 + int(chance.lognormvariate(1, 1.1)))

    def _browse(self, sitting: Sitting, team: teams.Team) -> None:
        chance, habits = self.chance, self.person.habits
        if chance.random() < habits.explores:
            sitting.visit(f"www.site-{int(chance.paretovariate(0.3)) % 100_000}.example")
            sitting.visit(f"edge-{chance.randrange(500)}.cdn-{chance.randint(1, 3)}.example")
            return
        (sites,) = chance.choices([team.tools, teams.COMMON_SITES, habits.sites], [45, 35, 20])
        site = sites[self._rank(len(sites))]
        sitting.visit(site)
        takes_files = site in team.tools or site in teams.PRIVATE_SITES or site in teams.ASSISTANTS
        if takes_files and chance.random() < 0.025:
            sitting.handle(Action.UPLOAD, [chance.choice(onedrive(self.person.user))], site)

    def _mail(self, sitting: Sitting) -> None:
        chance = self.chance
        team = self.person.team_on(sitting.day)
        if chance.random() < team.outside_share:
            recipients = [self._contact(team)]
        else:
            chosen = chance.sample(self.colleagues, chance.choice([1, 1, 1, 1, 2, 3]))
            recipients = sorted({colleague.mail for colleague in chosen})
        sitting.mail(recipients, [self._document(sitting)] if chance.random() < 0.18 else [])

    def _now_and_then(self, sitting: Sitting) -> None:
        chance, person = self.chance, self.person
        team = person.team_on(sitting.day)
        if chance.random() < 0.02:  # The person downloads a part of a folder, to read on a train.
            first = chance.randrange(600)
            documents = library(team.name)[first : first + 3 + int(chance.lognormvariate(2.3, 0.8))]
            sitting.burst(5).handle(Action.FILE_DOWNLOAD, documents)
        if chance.random() < 0.15:
            is_outside = chance.random() < team.outside_share / 2
            recipient = self._contact(team) if is_outside else chance.choice(self.colleagues).mail
            sitting.handle(Action.SHARE, [self._document(sitting)], recipient)
        if chance.random() < team.outside_share / 30:
            sitting.handle(Action.SHARE_LINK, [self._document(sitting)])
        if chance.random() < person.habits.uses_drive:
            documents = [self._document(sitting) for _ in range(chance.randint(1, 6))]
            sitting.burst(5).copy_to_drive(f"4C53{person.number:08}", documents)
        if chance.random() < person.habits.mails_home:  # It is a payslip or a ticket.
            sitting.mail([person.private_mail], [chance.choice(onedrive(person.user))])

    def _document(self, sitting: Sitting) -> Document:
        """Choose a file. Most are among the few dozen in hand, which change slowly from week to week."""
        chance = self.chance
        day = sitting.day
        team = self.person.team_on(day)
        sources = [team.name, "", COMPANY_WIDE, chance.choice(team.reads), chance.choice(teams.TEAMS).name]
        (source,) = chance.choices(sources, [66, 20, 8, 5.5, 0.5])
        documents = library(source) if source else onedrive(self.person.user)
        return documents[int(chance.gauss(self.first_file + day.toordinal(), 12)) % len(documents)]

    def _contact(self, team: teams.Team) -> str:
        domain = team.contacts[(self.person.number * 7 + self._rank(len(team.contacts))) % len(team.contacts)]
        return f"made-up-contact-{self.chance.randint(1, 4)}@{domain}"

    def _rank(self, count: int) -> int:
        """Draw a place in a list, the first ones most often, as Zipf's law has it."""
        return int((count + 1) ** self.chance.random()) - 1

    def _count(self, mean: float) -> int:
        """Draw a number of acts from the Poisson distribution."""
        count = 0
        while (mean := mean - self.chance.expovariate(1)) > 0:
            count += 1
        return count
