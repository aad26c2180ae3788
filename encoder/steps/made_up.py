"""Makes malicious sessions from ordinary ones, so that the encoder needs no incident to begin."""

import numpy as np

from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.sessionizer.profiles.profile import RECENT_DAYS

#: An impostor, or a thief, has been at it for one more working day with this probability.
_IMPOSTOR_GOES_ON = 0.8
_THIEF_GOES_ON = 0.5
#: Two people's sessions are exchanged only if they lie within this many days.
_NEAR_DAYS = 7
#: The shares of thefts that have both another team's data and a rare way out, only the data, and only the way out.
_PATTERNS = (0.7, 0.15, 0.15)
#: A spliced step moves up to this many times as much as the real step that it copies.
_MOST_GROWTH = 10
#: For each step to be spliced in, this many are drawn, and the one that is least usual for the host is used.
_DRAWS = 3


def impostors(pasts: Pasts, ordinary: np.ndarray, count: int, random: np.random.Generator) -> Steps:
    """Return ordinary sessions, each set against the past of another person."""
    donors, hosts = _pairs(pasts, ordinary, count, random)
    places, owner = pasts.steps.places(donors)
    stays = random.geometric(1 - _IMPOSTOR_GOES_ON, len(hosts)) - 1
    return pasts.steps.regrouped(pasts.moved(places, hosts[owner], stays[owner]), owner)


def movers(pasts: Pasts, ordinary: np.ndarray, count: int, random: np.random.Generator) -> Steps:
    """Return the sessions of people who have just changed teams. These are innocent, though they look like impostors'.

    Each is set against the past of somebody in another team, but what it does is usual in its own team.
    """
    donors, hosts = _pairs(pasts, ordinary, count, random)
    differ = pasts.team[donors] != pasts.team[hosts]
    places, owner = pasts.steps.places(donors[differ])
    rows = pasts.moved(places, hosts[differ][owner], random.integers(RECENT_DAYS, size=count)[owner])
    rows["team_rate"] = pasts.steps.rows["team_rate"][places]
    return pasts.steps.regrouped(rows, owner)


def thefts(pasts: Pasts, ordinary: np.ndarray, count: int, random: np.random.Generator) -> Steps:
    """Return ordinary sessions into which another team's data, a rare way out, or both are spliced."""
    hosts = random.choice(ordinary, count)
    stays = random.geometric(1 - _THIEF_GOES_ON, count) - 1
    pattern = random.choice(len(_PATTERNS), count, p=_PATTERNS)
    is_ordinary = np.isin(pasts.steps.session, ordinary)

    def spliced(is_material: np.ndarray, steps_each: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        material = np.flatnonzero(is_material & is_ordinary)
        if not len(material):
            return pasts.steps.rows[:0], material
        owner = np.repeat(np.arange(count), steps_each)
        return _unusual_steps(pasts, material, hosts[owner], stays[owner], random), owner

    sources, source_owner = spliced(pasts.steps.gathers, np.where(pattern != 2, random.integers(1, 3, count), 0))
    exits, exit_owner = spliced(pasts.steps.is_way_out, np.where(pattern != 1, 1, 0))
    gathered = np.bincount(source_owner, sources["amount"], count)[exit_owner]
    exits["amount"] = np.where((gathered > 0) & (exits["amount"] > 0), gathered, exits["amount"])

    base = pasts.own(hosts)
    owner = np.concatenate([base.session, source_owner, exit_owner])
    sessions = base.regrouped(np.concatenate([base.rows, sources, exits]), owner)
    return sessions.take(np.union1d(source_owner, exit_owner))


def _pairs(
    pasts: Pasts, ordinary: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw up to `count` pairs of sessions of two people.

    Their dates are near, or whatever the organisation adopted in between would seem to mark an impostor.
    """
    hosts = random.choice(ordinary, count)
    by_date = ordinary[np.argsort(pasts.date[ordinary], kind="stable")]
    first, end = np.searchsorted(pasts.date[by_date], [pasts.date[hosts] - _NEAR_DAYS, pasts.date[hosts] + _NEAR_DAYS])
    donors = by_date[random.integers(first, end)]
    differ = pasts.person[donors] != pasts.person[hosts]
    return donors[differ], hosts[differ]


def _unusual_steps(
    pasts: Pasts, material: np.ndarray, hosts: np.ndarray, stays: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return one of the steps in `material` for each host session: one that its user and their team seldom do."""
    codes, activities = pasts.steps.activities
    kind = np.unique([activity.general_word for activity in activities], return_inverse=True)[1][codes[material]]
    odds = 1 / np.sqrt(np.bincount(kind)[kind])  # The rarer kinds of step, such as a copy to a drive, get their turn.
    places = random.choice(material, len(hosts) * _DRAWS, p=odds / odds.sum())
    drawn = pasts.moved(places, hosts.repeat(_DRAWS), stays.repeat(_DRAWS)).reshape(-1, _DRAWS)
    usualness = drawn["baseline_days"] / np.maximum(drawn["baseline_span"], 1) + drawn["team_rate"]
    chosen = drawn[np.arange(len(hosts)), usualness.argmin(1)]
    growth = _MOST_GROWTH ** random.random(len(hosts))
    chosen["events"] = np.round(chosen["events"] * growth)
    chosen["amount"] *= growth
    return chosen
