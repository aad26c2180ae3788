"""Learns, from the sessions that analysts called benign, which recurring jobs a team has.

One benign verdict does not make a job. The team must have moved about as much of the same data by the same way on a
schedule, or else most of the times that it did so must have been called benign.
"""

import numpy as np

from conro.encoder.scoring.jobs import ELSEWHERE_SHARE, RecurringJob, steps_behind
from conro.encoder.steps.table import Steps, in_words
from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.signals import NAMES, SIGNALS
from conro.sessionizer.profiles.signals.signal import Role

#: A schedule shows after this many dates, and a job without one needs verdicts on this many.
SCHEDULED_DATES = 4
JUDGED_DATES = 2
#: The runs of a job differ in size by no more than this factor from one that was called benign.
MOST_GROWTH = 2
MOST_JOBS = 100
#: A signal with less evidence than this did not make the session stand out.
_LEAST_EVIDENCE = 0.5
_IS_ACT = np.array([signal.role in (Role.GATHERING, Role.EXIT, Role.DAMAGE) for signal in SIGNALS])


class JobFinder:
    """The sessions include no malicious one. `evidence` is [session, signal]."""

    def __init__(self, context: Context, steps: Steps, evidence: np.ndarray, is_benign: np.ndarray) -> None:
        self._team = context.team
        self._steps = steps
        self._is_benign = is_benign
        self._dates = millis(context.sessions["start"]) // DAY
        self._codes, self._activities = steps.activities
        item, self._behind = steps_behind(context, steps)
        self._signal = context.signal[item]
        is_telling = _IS_ACT[self._signal] & (evidence[context.session[item], self._signal] >= _LEAST_EVIDENCE)
        self._stands_out = np.isin(np.arange(len(steps.rows)), self._behind[is_telling])
        self._stands_out &= steps.has_subject | steps.is_way_out
        self._is_source = (self._stands_out | steps.gathers & steps.in_class(ActionClass.TAKE)) & ~steps.is_way_out
        self._scores = evidence.sum(1)

    def jobs(self) -> list[RecurringJob]:
        """Return the jobs, beginning with those of the benign sessions that scored highest."""
        candidates = np.flatnonzero(self._is_benign & self._steps.any(self._stands_out))
        jobs: list[RecurringJob] = []
        is_explained = np.zeros(len(self._steps), bool)
        for session in candidates[np.argsort(-self._scores[candidates], kind="stable")][: 5 * MOST_JOBS]:
            if not is_explained[session] and len(jobs) < MOST_JOBS:
                anchor, size = self._anchor_of(session)
                runs = self._runs_like(anchor, size)
                if self._recurs(runs):
                    jobs.append(self._job(anchor, runs))
                    is_explained[runs] = True
        return jobs

    def _places(self, session: int) -> np.ndarray:
        return np.arange(self._steps.bounds[session], self._steps.bounds[session + 1])

    def _anchor_of(self, session: int) -> tuple[int, np.ndarray]:
        """Return the session's main way out or, with none, its largest unusual step; and every step's size."""
        places, rows = self._places(session), self._steps.rows
        stands_out = self._stands_out[places]
        size = rows["amount"] if rows["amount"][places][stands_out].any() else rows["events"]
        is_exit = self._steps.is_way_out[places] & (size[places] >= ELSEWHERE_SHARE * size[places][stands_out].sum())
        return int(places[np.where(is_exit if is_exit.any() else stands_out, size[places], -1).argmax()]), size

    def _drive_of(self, anchor: int) -> int | None:
        """Return the step that last connected a drive before the anchor, if the anchor copies to one."""
        places, actions = self._places(self._steps.session[anchor]), self._steps.rows["action"]
        connections = places[(actions[places] == Action.CONNECT) & (places < anchor)]
        return int(connections[-1]) if len(connections) and actions[anchor] == Action.COPY_TO_DRIVE else None

    def _runs_like(self, anchor: int, size: np.ndarray) -> np.ndarray:
        """Return the team's sessions that move about as much by the same way, and mostly the same data."""
        steps, codes = self._steps, self._codes
        session = steps.session[anchor]
        moved = steps.total(size * (codes == codes[anchor]))
        is_run = (self._team == self._team[session]) & steps.any(codes == codes[anchor])
        is_run &= (moved >= size[anchor] / MOST_GROWTH) & (moved <= size[anchor] * MOST_GROWTH)
        sources = self._places(session)[self._is_source[self._places(session)]]
        from_same_sources = steps.total(size * np.isin(codes, codes[sources]))
        is_run &= from_same_sources >= size[sources].sum() / (2 * MOST_GROWTH)
        drive = self._drive_of(anchor)
        if drive is not None:
            is_run &= steps.any(codes == codes[drive])
        return np.flatnonzero(is_run)

    def _recurs(self, runs: np.ndarray) -> bool:
        dates = np.unique(self._dates[runs])
        judged = np.unique(self._dates[runs[self._is_benign[runs]]])
        if len(judged) >= max(JUDGED_DATES, len(dates) / 2):
            return True
        gaps = np.diff(dates)
        return len(dates) >= SCHEDULED_DATES and np.mean(np.abs(gaps / np.median(gaps) - 1) <= 0.2) >= 0.7

    def _job(self, anchor: int, runs: np.ndarray) -> RecurringJob:
        steps, codes = self._steps, self._codes
        places = steps.places(runs)[0]
        # What else a person did on one such day is no part of the job.
        sources = np.unique(codes[places[self._is_source[places]]])
        sources = sources[(np.bincount(codes[places])[sources] > 0.75 * len(runs)) & (sources != codes[anchor])]
        drive = self._drive_of(anchor)
        own = list(dict.fromkeys([*sources, *([] if drive is None else [codes[drive]]), codes[anchor]]))
        is_own = np.isin(codes[self._behind], own) & np.isin(steps.session[self._behind], runs)
        judged = steps.rows[places[(codes[places] == codes[anchor]) & self._is_benign[steps.session[places]]]]
        what = in_words(self._activities[code] for code in own)
        return RecurringJob(
            team=int(self._team[runs[0]]),
            anchor=self._activities[codes[anchor]].word,
            drive="" if drive is None else self._activities[codes[drive]].word,
            sources=[self._activities[code].word for code in sources],
            signals=[NAMES[signal] for signal in np.unique(self._signal[is_own])],
            most_events=MOST_GROWTH * float(judged["events"].max()),
            most_amount=MOST_GROWTH * float(judged["amount"].max()),
            description=f"{what} ({len(judged)} of its {len(runs)} runs called benign)",
        )
