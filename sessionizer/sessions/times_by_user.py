"""Converts between a column of users and a dictionary with a time for each."""

from collections.abc import Mapping

import numpy as np

from conro.sessionizer.columnar.columns import Column, millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME


def first_times(users: Column, times: Column) -> dict[str, int]:
    """Return the earliest time of each user."""
    codes, names = numbered(users)
    firsts = np.full(len(names), END_OF_TIME)
    np.minimum.at(firsts, codes, millis(times))
    return {name: first for name, first in zip(names.to_pylist(), firsts.tolist(), strict=True) if first < END_OF_TIME}


def time_of_each(users: Column, times: Mapping[str, int], otherwise: int = END_OF_TIME) -> np.ndarray:
    """Look up each row's user."""
    codes, names = numbered(users)
    return np.array([times.get(name, otherwise) for name in names.to_pylist()], np.int64)[codes]
