"""What the CERT-shaped organisation's insiders do on top of their ordinary days. Each function yields the records."""

from collections.abc import Iterator
from datetime import date, timedelta

from conro.console.demo.staff import DOMAIN, Person, Record

JOB_SITES = [
    f"{name}.example" for name in ("vacancies", "hire-me", "cv-clinic", "rival-careers", "headhunt", "salaries")
]


def _working_days(person: Person, first: date, count: int) -> list[date]:
    return [day for k in range(3 * count + 30) if person.works_on(day := first + timedelta(k))][:count]


def night_theft(person: Person, first: date, colleague: Person) -> Iterator[Record]:
    """Someone who has never used a drive comes in at night, fills one, and visits a leak site."""
    for day in _working_days(person, first, 7)[::3]:
        yield from person.session(start := person.at(day, 1, 2), 1)
        yield from person.drive(person.within(start, 0.5), person.random.randint(5, 14))
        yield person.visit(person.within(start, 1), "leaks.example")


def job_hunt(person: Person, first: date, colleague: Person) -> Iterator[Record]:
    """Someone spends two weeks on job sites, and then uses drives far more than before."""
    for k, day in enumerate(_working_days(person, first, 16)):
        if k < 10:
            sites = person.random.sample(JOB_SITES, person.random.randint(3, 6))
            yield from (person.visit(person.at(day, person.starts, 7), site) for site in sites)
        elif k % 2:
            for _ in range(person.drive_uses + 3):
                yield from person.drive(person.at(day, person.starts, 7), person.random.randint(2, 5))


def keylogger(person: Person, first: date, colleague: Person) -> Iterator[Record]:
    """An administrator fetches a keylogger, plants it on a colleague's host, and the next night logs on as them."""
    day, next_day = _working_days(person, first, 2)
    yield from (person.visit(person.at(day, 11, 1), site) for site in ("keylog.example", "spy-tools.example"))
    yield from person.drive(person.at(day, 14, 1), 1, ending="exe")
    yield from person.session(start := person.at(day, 21, 1), 0.4, colleague.pc)
    yield from person.drive(person.within(start, 0.1), 0, colleague.pc)
    yield from person.session(start := person.at(next_day, 22, 0.5), 0.2, colleague.pc)
    yield from colleague.session(stolen := start + timedelta(minutes=19), 0.4)
    for _ in range(3):
        yield colleague.mail(colleague.within(stolen, 0.3), [f"contact{k}@{DOMAIN}" for k in range(1, 60)])
    yield from colleague.drive(colleague.within(stolen, 0.1), 0)


def mail_home(person: Person, first: date, colleague: Person) -> Iterator[Record]:
    """Someone sits at a colleague's host after hours, and mails files to a private address."""
    for day in _working_days(person, first, 6)[::2]:
        yield from person.session(start := person.at(day, 20, 2), 0.8, colleague.pc)
        for _ in range(person.random.randint(6, 12)):
            mail = person.mail(person.within(start, 0.8), [f"me@{DOMAIN.replace('corp', 'home-mail')}"], 3)
            yield Record(mail.time, mail.log, mail.user, colleague.pc, mail.rest)
