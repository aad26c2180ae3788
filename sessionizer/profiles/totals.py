"""Converts a profile's daily totals between the list that is stored and the table that sessions are compared with."""

from functools import lru_cache

import numpy as np
from numba import njit

from conro.sessionizer.profiles.baseline import AMOUNT, COUNT, EXCESS
from conro.sessionizer.profiles.profile import TOTAL, Profile
from conro.sessionizer.profiles.signals import NAMES


def dense_totals(profile: Profile) -> np.ndarray:
    """Return [signal, (count, amount, excess), day] for today's signals. Those that are gone are left out."""
    table = np.zeros((len(NAMES), 3, len(profile.days)), np.float32)
    _spread(profile.totals, _places_of(profile.names), table)
    return table


def sparse_totals(table: np.ndarray, days: int) -> np.ndarray:
    """List the totals of the last so many days, for the signals and days that have a count."""
    totals = np.empty(len(table) * days, TOTAL)
    return totals[: _gather(table, table.shape[2] - days, totals)]


@lru_cache(maxsize=16)
def _places_of(names: bytes) -> np.ndarray:
    return np.array([NAMES.index(name) if name in NAMES else -1 for name in names.decode().split("\n")])


@njit(cache=True, nogil=True, boundscheck=True)  # The indices come from a stored profile, which may be damaged.
def _spread(totals: np.ndarray, places: np.ndarray, table: np.ndarray) -> None:
    for total in totals:
        signal = places[total["signal"]]
        if signal >= 0:
            table[signal, COUNT, total["day"]] = total["count"]
            table[signal, AMOUNT, total["day"]] = total["amount"]
            table[signal, EXCESS, total["day"]] = total["excess"]


@njit(cache=True, nogil=True)
def _gather(table: np.ndarray, first_day: int, totals: np.ndarray) -> int:
    """Fill `totals` from its start, and return how many there are."""
    found = 0
    for signal in range(len(table)):
        for day in range(first_day, table.shape[2]):
            if table[signal, COUNT, day]:
                total = totals[found]
                total["signal"] = signal
                total["day"] = day - first_day
                total["count"] = table[signal, COUNT, day]
                total["amount"] = table[signal, AMOUNT, day]
                total["excess"] = table[signal, EXCESS, day]
                found += 1
    return found
