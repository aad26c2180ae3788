"""Writes a made-up organisation's logs, in CERT's shape, and its labels. Nobody in it is real."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

from conro.console.demo.staff import Person, Record
from conro.store.files.locations import put

FIRST_DAY = date(2025, 1, 6)
STOLEN = "stolen account"
_HEADERS = {
    "logon": "activity",
    "device": "activity",
    "file": "filename,content",
    "email": "to,cc,bcc,from,size,attachments,content",
    "http": "url,content",
}


@dataclass(frozen=True)
class Plot:
    person: int
    day: int
    acts: Callable[[Person, date, Person], Iterator[Record]]


def hire(people: int, seed: int) -> list[Person]:
    """Make the staff. Some are unusual but innocent: they work nights, use drives a lot, browse widely or are new."""
    staff = []
    for k in range(people):
        chance = random.Random(f"{seed}:{k}")
        holiday = FIRST_DAY + timedelta(chance.randrange(30, 200))
        staff.append(
            Person(
                f"DEMO{k:04}",
                f"PC-{k:04}",
                chance,
                starts=22 if k % 20 == 2 else chance.choice([7.5, 8, 8.5, 9, 9.5]),
                drive_uses=8 if k % 20 == 16 else 2 if k % 4 == 0 else 0,
                explores=0.25 if k % 10 == 5 else 0.01,
                evenings=0.25 if k % 10 == 9 else 0,
                roams=k % 20 == 10,
                away=[
                    (holiday, holiday + timedelta(14)),
                    *([(FIRST_DAY, FIRST_DAY + timedelta(165))] * (k % 20 == 19)),
                ],
            )
        )
    return staff


def live(staff: list[Person], days: int, plots: Sequence[Plot]) -> tuple[list[Record], list[str]]:
    """Simulate the days. Return all the records in order of time, and the lines of a labels file for the plots."""
    hosts, labels = [person.pc for person in staff], ["user,start,end,verdict,pc,scenario,note"]
    records = [
        record for person in staff for k in range(days) for record in person.day(FIRST_DAY + timedelta(k), hosts)
    ]
    for plot in plots:
        acts = sorted(plot.acts(staff[plot.person], FIRST_DAY + timedelta(plot.day), staff[plot.person + 1]))
        records += acts
        for (_, pc, user), group in groupby(acts, lambda act: (act.time.date(), act.pc, act.user)):
            first, *_, last = [*group] * 2
            kind = plot.acts.__name__.replace("_", " ") if user == staff[plot.person].user else STOLEN
            labels.append(f"{first.user},{first.time},{last.time},malicious,{pc},{kind},made up by the demo")
    return sorted(records, key=lambda record: record.time), labels


def write_logs(folder: Path, records: Iterable[Record]) -> None:
    lines = {log: [f"id,date,user,pc,{rest}"] for log, rest in _HEADERS.items()}
    for record in records:
        id_ = f"{{{record.log[0].upper()}{record.time:%y%m%d}-{len(lines[record.log]):07}}}"
        lines[record.log].append(f"{id_},{record.time:%m/%d/%Y %H:%M:%S},{record.user},{record.pc},{record.rest}")
    for log, rows in lines.items():
        write_lines(folder / f"{log}.csv", rows)


def write_lines(path: Path, lines: list[str]) -> None:
    put(path, "".join(f"{line}\n" for line in lines).encode())
