"""A person's day as it stood when a session closed, and their two working days before it: a byte for each feature."""

import numpy as np
from numba import njit

from conro.sessionizer.actions import Action
from conro.sessionizer.profiles.amounts import AMOUNTS
from conro.sessionizer.profiles.departures import SIGNALS
from conro.sessionizer.profiles.facts import Facts

DAYS = 3
_HOURS = {"night": range(6), "morning": range(6, 8), "office_hours": range(8, 19), "evening": range(19, 24)}
#: A day's is the largest of its sessions'. How much was browsed or mailed is left out: in CERT it leaks the label.
FEATURES = (
    *(f"unusual_{name}" for name in SIGNALS),
    *(f"lately_{name}" for name in SIGNALS),
    *AMOUNTS,
    *_HOURS,
    *("weekend", "web", "mail", "mail_outside", "new_sites"),
)


def features_of(
    facts: Facts,
    hours: np.ndarray,
    departed: np.ndarray,
    carried: np.ndarray,
    amounts: np.ndarray,
    new_sites: np.ndarray,
) -> np.ndarray:
    """[session, feature]. `hours` has a bit for each hour with an event. Anything at all makes a feature 1 or more."""
    starts, kinds = facts.bounds[:-1], (facts.on_web, facts.action == Action.SEND, facts.mailed_outside)
    flags = [
        *(hours & sum(1 << hour for hour in band) > 0 for band in _HOURS.values()),
        facts.on_weekend(starts),
        *(np.logical_or.reduceat(seen, starts) for seen in kinds),
    ]
    shares = np.column_stack(
        [departed / 4, np.sqrt(carried / 2), np.log1p(amounts) / 4, *flags, np.log1p(new_sites) / 4]
    )
    return np.ceil(np.minimum(shares, 1) * 255).astype(np.uint8)


@njit(cache=True, nogil=True)
def stack(memory: np.ndarray, features: np.ndarray, new_day: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    """Add one person's sessions to their `memory` of [day, feature], today first, and give it as each left it."""
    for s in range(len(features)):
        for k in range(features.shape[1]):
            if new_day[s]:
                for day in range(DAYS - 1, 0, -1):
                    memory[day, k] = memory[day - 1, k] if spans[s, 0] + spans[s, 1] > 1 else 0
                memory[0, k] = 0
            memory[0, k] = max(memory[0, k], features[s, k])
            for day in range(DAYS):
                out[s, day, k] = memory[day, k]
