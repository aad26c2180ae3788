"""What is known to be malicious or benign, and the sessions that it falls on."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import marked, millis, owners
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.labels.windows import Verdict, Window
from conro.sessionizer.sessions.table import timeline_of

#: How long before and after a person's malicious sessions their unlabelled ones are in doubt.
DAYS_BEFORE, DAYS_AFTER = 14, 7
#: Malicious sessions further apart than this are separate incidents.
INCIDENT_GAP_DAYS = 60


@dataclass(frozen=True)
class Answer:
    """One malicious event, as CERT's answer files name it."""

    log: str
    id: str
    time: int
    file: str
    user: str = ""
    pc: str = ""

    @property
    def release_and_scenario(self) -> tuple[str, str]:
        named = re.match(r"r(\d+(?:\.\d+)?)(?:-(\d+))?", PurePosixPath(self.file).name.lower())
        return (named[1], named[2] or "") if named else ("", "")


class Labels:
    """Labels sessions, a table at a time, and remembers which labels have found a session."""

    def __init__(self, source: str, windows: list[Window], answers: list[Answer]) -> None:
        self.source, self.windows, self.answers = source, windows, answers
        self.overruling: list[Window] = []  # from elsewhere: they come last, and are not in the account
        self._used: set[Window | Answer] = set()
        # An answer is found by its id and time or, in a log that has no ids, by its user, host and time.
        self._answer_at = {
            (key, answer.time): answer for answer in answers for key in (answer.id, f"{answer.user}\n{answer.pc}")
        }
        self._answer_times = pa.array([answer.time for answer in answers], pa.int64())

    def apply(self, sessions: pa.Table) -> pa.Table:
        """Add a `verdict` and a `scenario` to the sessions. Of two windows on one session, the later one wins."""
        verdicts, scenarios = np.zeros(len(sessions), np.uint8), np.full(len(sessions), "", object)
        if self.answers:
            timeline, bounds = timeline_of(sessions)
            times = millis(timeline.field("time"))
            timely = np.flatnonzero(marked(pc.is_in(pa.array(times), self._answer_times)))
            ids = timeline.field("id").take(timely).to_pylist()
            for row, id_, time in zip(owners(bounds)[timely], ids, times[timely], strict=True):
                if answer := self._answer_at.get((id_ or f"{sessions['user'][row]}\n{sessions['pc'][row]}", time)):
                    verdicts[row], scenarios[row] = Verdict.MALICIOUS, answer.release_and_scenario[1]
                    self._used.add(answer)
        for window, rows in _covered_rows(self.windows + self.overruling, sessions):
            verdicts[rows] = window.verdict
            if window.scenario or window.verdict != Verdict.MALICIOUS:  # A confirmation keeps the known scenario.
                scenarios[rows] = window.scenario
            self._used.add(window)
        labelled = sessions.append_column("verdict", pa.array(verdicts))
        return labelled.append_column("scenario", pa.array(scenarios, pa.string()))

    def account(self, when: str = "") -> str:
        """Say how many labels found a session, and refuse them if none did. `when` says which sessions were tried."""
        if not self._used.difference(self.overruling):
            count = len(self.windows) + len(self.answers)
            raise InputError(
                f"{self.source}: none of its {count:,} labels matches a session{when}; check users and dates"
            )
        if self.windows:
            count, kind = len(self.windows), "labelled windows"
            unused = sum(window not in self._used for window in self.windows)
        else:  # the answers come for all releases together: the one that matches is meant
            used = Counter(answer.release_and_scenario[0] for answer in self.answers if answer in self._used)
            release = used.most_common(1)[0][0]
            count = sum(answer.release_and_scenario[0] == release for answer in self.answers)
            unused, kind = count - used[release], f"answer rows of release {release}"
        return f"{count:,} {kind}: {count - unused:,} match a session{when}, {unused:,} match none"


def _covered_rows(windows: list[Window], sessions: pa.Table) -> Iterator[tuple[Window, np.ndarray]]:
    """Give each window that covers any of the sessions, with their rows."""
    if not windows:
        return
    ids = sessions["session_id"].to_numpy()
    hosts = pc.utf8_upper(sessions["pc"]).to_numpy()
    starts, ends = millis(sessions["start"]), millis(sessions["end"])
    rows_of_user = {user.upper(): rows for user, rows in _rows_by_user(sessions).items()}
    rows_of_id = {id_: np.array([row]) for row, id_ in enumerate(ids)}
    for window in windows:
        rows = rows_of_user.get(window.user.upper()) if window.user else rows_of_id.get(window.session_id)
        if rows is not None:
            rows = rows[window.covers(ids[rows], window.user.upper(), hosts[rows], starts[rows], ends[rows])]
            if len(rows):
                yield window, rows


def in_doubt(sessions: pa.Table) -> np.ndarray:
    """Mark the unlabelled sessions around each incident: an insider's other doings cannot be taken for normal."""
    verdicts = sessions["verdict"].to_numpy()
    return around(sessions, verdicts == Verdict.MALICIOUS) & (verdicts == Verdict.UNLABELLED)


def around(sessions: pa.Table, marked: np.ndarray) -> np.ndarray:
    """Mark the marked sessions, and the same users' from 14 days before each incident to 7 after."""
    days, near = millis(sessions["end"]) // DAY, np.zeros(len(sessions), bool)
    for rows in _rows_by_user(sessions).values():
        bad = np.sort(days[rows[marked[rows]]])
        for incident in np.split(bad, np.flatnonzero(np.diff(bad) > INCIDENT_GAP_DAYS) + 1) if len(bad) else ():
            near[rows] |= (days[rows] >= incident[0] - DAYS_BEFORE) & (days[rows] <= incident[-1] + DAYS_AFTER)
    return near


def _rows_by_user(sessions: pa.Table) -> dict[str, np.ndarray]:
    rows = pa.table({"user": pc.utf8_lower(sessions["user"]), "row": np.arange(len(sessions))})
    groups = rows.group_by("user").aggregate([("row", "list")])
    return {user.as_py(): rows.values.to_numpy() for user, rows in zip(groups["user"], groups["row_list"], strict=True)}
