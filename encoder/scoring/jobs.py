"""Recurring jobs that analysts have called benign. Each is quiet for one team, and only while it is done as before."""

from dataclasses import dataclass

import numpy as np

from conro.encoder.steps.table import Steps
from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.signals import NAMES

#: If other ways out move this share of what the job moves, its data may have gone there too.
ELSEWHERE_SHARE = 0.1


@dataclass(frozen=True)
class RecurringJob:
    """The activities are words, as Activity.word gives them."""

    team: int
    anchor: str  # the job's way out or, if it has none, its main activity
    drive: str  # the connection of the drive that it always uses, if any
    sources: list[str]  # its other activities
    signals: list[str]  # the signals that it sets off
    most_events: float  # The anchor may be no larger than these.
    most_amount: float
    description: str

    def steps_in(self, steps: Steps, team: np.ndarray) -> np.ndarray:
        """Mark the job's steps in the sessions that do it. `team` is each session's."""
        is_anchor = steps.having([self.anchor])
        is_own = steps.having([self.anchor, self.drive, *self.sources])
        events, amount = steps.rows["events"], steps.rows["amount"]
        does_it = (team == self.team) & steps.any(is_anchor)
        does_it &= steps.total(events * is_anchor) <= self.most_events
        does_it &= steps.total(amount * is_anchor) <= self.most_amount

        size = amount if self.most_amount else events
        elsewhere = steps.total(size * (steps.is_way_out & ~is_own))
        does_it &= elsewhere <= ELSEWHERE_SHARE * steps.total(size * is_anchor)
        takes = steps.gathers & steps.in_class(ActionClass.TAKE)
        does_it &= steps.total(size * (takes & ~is_own)) <= steps.total(size * is_own) / 4  # It is not other data.
        if self.drive:
            does_it &= ~steps.any((steps.rows["action"] == Action.CONNECT) & ~is_own)
        return is_own & does_it[steps.session]


def steps_behind(context: Context, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """Return pairs of one of the context's items and a step on which its excess rests."""
    lists = context.items.field("steps")
    item = np.repeat(np.arange(len(lists)), lists.value_lengths().to_numpy())
    return item, steps.bounds[context.session[item]] + lists.flatten().to_numpy()


def quieted(jobs: list[RecurringJob], context: Context, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of each item's evidence that no job accounts for, and which steps belong to a job."""
    item, step = steps_behind(context, steps)
    in_job = np.zeros(len(steps.rows), bool)
    is_excused = np.zeros(len(step), bool)
    for job in jobs:
        if job.team in context.team:
            its_steps = job.steps_in(steps, context.team)
            in_job |= its_steps
            is_excused |= its_steps[step] & np.isin(NAMES, job.signals)[context.signal[item]]
    left = np.where(np.bincount(item, is_excused, len(context.signal)) > 0, 0.0, 1.0)
    for measure in ("events", "amount"):
        sizes = steps.rows[measure][step]
        rest = np.bincount(item, sizes * ~is_excused, len(left))
        left = np.maximum(left, rest / np.maximum(np.bincount(item, sizes, len(left)), 1))
    return left, in_job


def may_be_quieted(jobs: list[RecurringJob], context: Context) -> np.ndarray:
    """Mark the items that a job could still account for, if their open session went on to complete it."""
    marked = np.zeros(len(context.signal), bool)
    for job in jobs:
        marked |= (context.team[context.session] == job.team) & np.isin(NAMES, job.signals)[context.signal]
    return marked
