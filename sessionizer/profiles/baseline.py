"""Sets each signal's totals against the person's baseline and their team, and adds them to the profile."""

from typing import NamedTuple

import numpy as np
from numba import njit

from conro.sessionizer.profiles.compared import FEWEST_DAYS
from conro.sessionizer.profiles.familiarity import Timing
from conro.sessionizer.profiles.profile import RECENT_DAYS

#: A longer baseline makes nothing more surprising, so that long service is not held against anyone.
MOST_CERTAIN_DAYS = 60
#: A baseline of this many days is given that full weight. Scores then do not drift upwards as baselines grow, and a
#: model that was fitted on a few weeks keeps its budget.
MATURE_DAYS = 20
#: What happens on one day in e² (about seven) is ordinary.
ORDINARY = 2.0
#: A session answers for a day's total only up to this many times its own part, so a quiet one does not echo a loud one.
MOST_SHARES = 2
#: What is rare for a person counts in full from this many times a teammate's busy day, and a quarter at that level.
#: A rush that a team shares is rare for each of its members, and some of them are always a little above the others.
TEAM_MARGIN = 2
#: The recent days together may hold this many busy days before their total is high.
BUSY_DAYS = 4
#: With this excess of an intrusion, somebody else may have been using the account.
BORROWED_EXCESS = 1.0
#: The excess of earlier days is stored as a byte, in steps of this size.
EXCESS_STEP = 1 / 16

#: How a signal's events add up. See `Measure`.
DAILY_TOTAL, DAILY_LARGEST, OF_SESSION = range(3)
COUNT, AMOUNT, EXCESS = range(3)

#: What a session finds for one signal.
FINDING = np.dtype(
    [
        ("count", "<f4"),  # in the session
        ("amount", "<f4"),
        ("day_count", "<f4"),  # on the day so far
        ("day_amount", "<f4"),
        ("recent_count", "<f4"),  # on all the recent days
        ("recent_amount", "<f4"),
        ("usual_low", "<f4"),  # the baseline's daily counts, but for a twentieth at each end
        ("usual_count", "<f4"),
        ("usual_amount", "<f4"),
        ("days_reached", "<f4"),  # baseline days with as much
        ("team_count", "<f4"),  # a teammate's busy day, or -1 if the team's is not known
        ("team_amount", "<f4"),
        ("excess", "<f4"),  # 0 where nothing is unusual; one more is about e times as much, or as rare
        ("peak_count", "<f4"),  # on the earlier recent day with the highest excess
        ("peak_amount", "<f4"),
        ("peak_days_ago", "<f4"),  # in calendar days
        ("yesterday_count", "<f4"),  # on the two working days before
        ("day_before_count", "<f4"),
    ]
)


class Rules(NamedTuple):
    """One value for each signal."""

    adding: np.ndarray
    least: np.ndarray  # [signal, (count, amount)]: less than this means nothing
    from_first_day: np.ndarray
    is_intrusion: np.ndarray


@njit(cache=True, nogil=True)
def surprise(days_with: float, baseline_days: float) -> float:
    """Return how much rarer than ordinary something is that happened on some baseline days. It also takes arrays."""
    weight = MOST_CERTAIN_DAYS * np.minimum(baseline_days / MATURE_DAYS, 1.0) ** 2
    chance = (days_with / np.maximum(baseline_days, 1) * weight + 0.5) / (weight + 0.5)
    return np.maximum(-np.log(chance) - ORDINARY, 0.0)


@njit(cache=True, nogil=True)
def compare(
    totals: np.ndarray,
    dates: np.ndarray,
    timing: Timing,
    rules: Rules,
    is_judged: np.ndarray,
    findings: np.ndarray,
    earlier: np.ndarray,
) -> None:
    """Complete the `findings`, [session, signal], of one person's sessions, and add each to their `totals`.

    `totals` is [signal, (count, amount, excess), day]. `earlier` gets each signal's excess on each recent day, from
    today backwards.
    """
    for session in range(len(findings)):
        today = timing.today[session]
        first_recent = today + 1 - timing.recent_days[session]
        first = first_recent - timing.baseline_days[session]
        for signal in range(len(totals)):
            found = findings[session, signal]
            past = totals[signal]
            _look_back(found, past, dates, first_recent, today, earlier[session, signal])
            if today > first:
                found.yesterday_count = past[COUNT, today - 1]
            if today > first + 1:
                found.day_before_count = past[COUNT, today - 2]
            if rules.adding[signal] == DAILY_TOTAL:
                found.day_count = past[COUNT, today] + found.count
                found.day_amount = past[AMOUNT, today] + found.amount
            else:
                found.day_count = max(past[COUNT, today], found.count)
            if rules.adding[signal] != OF_SESSION and (found.count or found.peak_count):
                found.usual_low, found.usual_count = _usual_range(past[COUNT, first:first_recent])
                found.usual_amount = _usual_range(past[AMOUNT, first:first_recent])[1]
            if rules.adding[signal] == DAILY_TOTAL and found.count:
                found.recent_count = past[COUNT, first_recent:today].sum() + found.day_count
                found.recent_amount = past[AMOUNT, first_recent:today].sum() + found.day_amount
            knows_team = found.team_count >= 0 or rules.from_first_day[signal]
            has_past = first_recent - first >= FEWEST_DAYS
            if rules.adding[signal] != OF_SESSION and is_judged[session, signal] and (has_past or knows_team):
                adds_up = rules.adding[signal] == DAILY_TOTAL
                _judge(found, past[:, first:first_recent], rules.least[signal], adds_up, knows_team)
        _learn(totals[:, :, today], findings[session], rules.is_intrusion)


@njit(cache=True, nogil=True)
def _learn(today: np.ndarray, findings: np.ndarray, is_intrusion: np.ndarray) -> None:
    """What somebody else may have done with the account is not held against its owner, nor taken for their habit.

    The signs of intrusion themselves are counted, so that they become usual for a help desk.
    """
    is_borrowed = False
    for signal, found in enumerate(findings):
        is_borrowed |= is_intrusion[signal] and found.excess >= BORROWED_EXCESS
    for signal, found in enumerate(findings):
        if is_intrusion[signal] or not is_borrowed:
            today[signal, COUNT] = found.day_count
            today[signal, AMOUNT] = found.day_amount
        if not is_borrowed:
            today[signal, EXCESS] = max(today[signal, EXCESS], found.excess)


@njit(cache=True, nogil=True)
def _look_back(
    found: np.record, past: np.ndarray, dates: np.ndarray, first_recent: int, today: int, earlier: np.ndarray
) -> None:
    highest = 0.0
    for back in range(min(today + 1 - first_recent, RECENT_DAYS)):
        excess = past[EXCESS, today - back]
        earlier[back] = min(excess / EXCESS_STEP + 0.5, 255)
        if excess > highest:
            highest = excess
            found.peak_count = past[COUNT, today - back]
            found.peak_amount = past[AMOUNT, today - back]
            found.peak_days_ago = dates[today] - dates[today - back]


@njit(cache=True, nogil=True)
def _judge(found: np.record, baseline: np.ndarray, least: np.ndarray, adds_up: bool, knows_team: bool) -> None:
    """Set the excess: how rarely the person reached such a total, plus how far it lies beyond what is usual."""
    days = baseline.shape[1]
    of_session = (found.count, found.amount)
    of_day = (found.day_count, found.day_amount)
    of_weeks = (found.recent_count, found.recent_amount)
    own = (found.usual_count, found.usual_amount)
    team = (found.team_count, found.team_amount)
    for measure in (COUNT, AMOUNT):
        if not of_session[measure] or not least[measure]:
            continue
        total = min(of_day[measure], MOST_SHARES * of_session[measure]) if adds_up else of_session[measure]
        weeks = min(of_weeks[measure], RECENT_DAYS * of_session[measure])
        reached = np.sum(baseline[measure] >= total)
        # The team stands in for the days that a joiner's baseline lacks.
        lacking = max(MATURE_DAYS - days, 0) if knows_team else 0
        rare = (
            surprise(reached + (lacking if total <= team[measure] else 0), days + lacking)
            * min(total / least[measure], 1) ** 2
        )
        if total < TEAM_MARGIN * team[measure]:
            rare *= (total / (TEAM_MARGIN * team[measure])) ** 2
        usual = max(2 * own[measure], team[measure]) + least[measure]
        typical = max(own[measure] * RECENT_DAYS / BUSY_DAYS, team[measure]) + least[measure]
        excess = rare + np.log(max(total / usual, weeks / (BUSY_DAYS * typical), 1))
        if excess >= found.excess:
            found.excess = excess
            found.days_reached = reached


@njit(cache=True, nogil=True)
def _usual_range(values: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest value, but for a twentieth at each end."""
    if not values.any():
        return 0.0, 0.0
    rank = len(values) // 20
    lowest = np.full(rank + 1, np.inf)
    highest = np.full(rank + 1, np.inf)  # negated
    for value in values:
        _keep_least(lowest, value)
        _keep_least(highest, -value)
    return lowest[rank], -highest[rank]


@njit(cache=True, nogil=True)
def _keep_least(least: np.ndarray, value: float) -> None:
    """Put the value into an ascending array, whose highest then drops out."""
    place = len(least) - 1
    if value < least[place]:
        while place and value < least[place - 1]:
            least[place] = least[place - 1]
            place -= 1
        least[place] = value
