"""Short reports of known cases, and the rule that gives one to each labelled day."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.small_tables import read_rows, read_text
from conro.sessionizer.files.unpacking import walk
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.days import FEATURES

ORDINARY, UNASSIGNED = "ordinary", -1
MOST_CHARACTERS = 500
#: What a report may say happened. It holds on a day that shows any of these features.
ACTIVITIES = {
    **{name: (name,) for name in ("night", "evening", "weekend", "web", "mail", "mail_outside", "away", "drive_away")},
    "files_to_drive": ("files_to_drive",),
    "uploads": ("uploads", "personal_uploads"),
    "downloads": ("downloads", "files_taken"),
    "attachments_outside": ("attachments_outside", "personal_mail"),
    "off_hours": ("night", "evening", "weekend", "unusual_odd_hour"),
    "new_sites": ("unusual_new_sites",),
    "drive": ("drive_connections",),
    "more_drive": ("unusual_drive_connections",),
    "program": ("programs_to_drive",),
    "mass_mail": ("unusual_recipients",),
}


@dataclass(frozen=True)
class Report:
    text: str
    scenarios: Sequence[str]  # the labels that it is for, in lower case; the first names it
    stage: str = ""
    needs: Sequence[str] | None = ()  # the activities that it names; None to take them from its days
    origin: str = "model-labelled"

    @property
    def is_ordinary(self) -> bool:
        return ORDINARY in self.scenarios

    def fits(self, days: np.ndarray) -> np.ndarray:
        """Return whether each day, [row, feature], holds every activity that it names."""
        return np.all([np.ones(len(days), bool), *(_holds(name, days) for name in self.needs or ())], axis=0)


def catalogue() -> list[Report]:
    return read_reports(str(Path(__file__).with_name("catalogue.csv")), Report.origin)


def read_reports(location: str, origin: str = "the organisation's own") -> list[Report]:
    reports = []
    for name, stream in walk(location, location.endswith):
        for place, row in (
            read_rows(name, read_text(name, stream), ("scenario", "text", "needs"), ("scenario", "text")) or {}
        ).items():
            needs = row.get("needs", "").lower().replace(";", " ").replace(",", " ").split()
            if unknown := set(needs) - ACTIVITIES.keys():
                raise InputError(f'{place}: no activity is called "{min(unknown)}"; there are {", ".join(ACTIVITIES)}')
            if not row["scenario"] or not 0 < len(row["text"]) <= MOST_CHARACTERS:
                raise InputError(
                    f"{place}: a report needs a scenario, and a text of up to {MOST_CHARACTERS} characters"
                )
            scenarios = [part.strip() for part in row["scenario"].lower().split(";")]
            reports.append(
                Report(row["text"], scenarios, row.get("stage", ""), needs if "needs" in row else None, origin)
            )
    if not reports:
        raise InputError(f"{location}: no reports; expected a CSV file with scenario,text and optionally stage,needs")
    return reports


def assign(reports: Sequence[Report], sessions: pa.Table, days: np.ndarray) -> np.ndarray:
    """Each session's day gets the first report of its scenario whose activities it holds, or UNASSIGNED."""
    verdicts, named = sessions["verdict"].to_numpy(), pa.compute.utf8_lower(sessions["scenario"]).to_numpy()
    is_ordinary = np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions)
    scenarios = np.where(is_ordinary, ORDINARY, np.where(verdicts == Verdict.MALICIOUS, named, ""))
    chosen = np.full(len(sessions), UNASSIGNED)
    for number, report in reversed(list(enumerate(reports))):
        chosen[np.isin(scenarios, report.scenarios) & report.fits(days)] = number
    return chosen


def in_use(reports: Sequence[Report], chosen: np.ndarray, days: np.ndarray) -> tuple[list[Report], np.ndarray]:
    """Return the reports that some day has, and each day's number among them.

    A report that listed no activities gets those that all its days share.
    """
    numbers = np.unique(chosen[chosen != UNASSIGNED])

    def grounded(number: int) -> Report:
        shared = [name for name in ACTIVITIES if _holds(name, days[chosen == number]).all()]
        return replace(reports[number], needs=shared) if reports[number].needs is None else reports[number]

    return [grounded(k) for k in numbers], np.where(chosen == UNASSIGNED, UNASSIGNED, np.searchsorted(numbers, chosen))


def _holds(activity: str, days: np.ndarray) -> np.ndarray:
    return days[:, [FEATURES.index(name) for name in ACTIVITIES[activity]]].max(1) > 0
