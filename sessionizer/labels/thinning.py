"""Varies each person's daily volume.

CERT's generator gives everyone an almost fixed number of visits and mails a day, and adds a scenario's rows on top. So
"more than this person ever had" gives the label away, unless ordinary rows are thinned by another share each day.
"""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import MAIL, WEB
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY

LEAST_KEPT = 0.4


@dataclass(frozen=True)
class Thinning:
    spared: list[str]  # the ids of the answers' rows

    def __call__(self, events: pa.Table) -> pa.Table:
        """Each draw is a hash, so the slices in which the events come do not matter."""
        codes, users = numbered(events["user"])
        times, actions = millis(events["time"]), events["action"].to_numpy()
        user = np.array([zlib.crc32(name.encode()) for name in users.to_pylist()], np.int64)[codes]
        share = LEAST_KEPT + (1 - LEAST_KEPT) * _draw(user, 2 * (times // DAY) + np.isin(actions, MAIL))
        is_answer = marked(pc.is_in(events["id"], pa.array(self.spared, pa.string())))
        return events.filter(~np.isin(actions, (*WEB, *MAIL)) | is_answer | (_draw(user, times) < share))


def _draw(user: np.ndarray, number: np.ndarray) -> np.ndarray:
    """From 0 to 1: rounds of multiplying by an odd number and folding the upper half down."""
    mixed = user.astype(np.uint64) << np.uint64(32) ^ number.astype(np.uint64)
    for _ in range(3):
        mixed *= np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
        mixed ^= mixed >> np.uint64(32)
    return mixed / 2.0**64
