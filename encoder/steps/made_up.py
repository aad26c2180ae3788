"""Makes impostors and movers from ordinary sessions, so that the encoder needs no incident to begin."""

import numpy as np

from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.sessionizer.profiles.profile import RECENT_DAYS

#: An impostor has been at it for one more working day with this probability.
_IMPOSTOR_GOES_ON = 0.8
#: Two people's sessions are exchanged only if they lie within this many days.
_NEAR_DAYS = 7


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
