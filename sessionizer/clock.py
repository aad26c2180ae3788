"""Finds how far a log has come, although any one record may carry a wrong date."""

import time

import numpy as np

from conro.sessionizer.events import DAY, SECOND

#: How many of the latest times are weighed.
WITNESSES = 101
#: A few records that lie further than this beyond all the others do not move the clock. They wait for it.
LONGEST_SILENCE = 30 * DAY
#: In a log of some size, a shorter silence is enough to set apart the last one or two records.
_MOST_STRAYS = 2
_SILENCE_BEFORE_STRAYS = 2 * DAY


def latest(known: list[int], times: np.ndarray) -> list[int]:
    """Return the latest WITNESSES of the known and the new times, in ascending order."""
    if len(times) > WITNESSES:
        times = np.partition(times, -WITNESSES)[-WITNESSES:]
    return sorted(known + times.tolist())[-WITNESSES:]


def newest_trusted(latest_times: list[int]) -> int:
    """Return the newest time that no long silence separates from the median, or -1 if there is none."""
    upper = np.array(latest_times[(len(latest_times) - 1) // 2 :] or [-1])
    silences = np.full(len(upper) - 1, LONGEST_SILENCE)
    if len(latest_times) >= WITNESSES:
        silences[-_MOST_STRAYS:] = _SILENCE_BEFORE_STRAYS
    leaps = np.flatnonzero(np.diff(upper) > silences)
    return int(upper[leaps[0] if len(leaps) else -1])


def end_of_input(latest_times: list[int]) -> int:
    """Return the last watermark, which is the second after the newest trusted time, or the present at most."""
    return min((newest_trusted(latest_times) // SECOND + 1) * SECOND, int(time.time()) * SECOND)
