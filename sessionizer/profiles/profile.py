"""A person's profile: what they did on each of their last 128 working days.

A working day is a day on which the person began a session, so a holiday changes nothing. The last 15 are "recent".
Those before are the baseline. It lags, so that an insider does not teach it what they are doing.
"""

import struct
from typing import NamedTuple

import numpy as np

REMEMBERED_DAYS = 128
RECENT_DAYS = 15
#: Someone who has been gone for longer, in calendar days, starts afresh, so their profile need not be kept.
FORGOTTEN_DAYS = 400

#: `marks` has a bit for each local hour at work, and above those the bits that days.py defines.
DAY_ROW = np.dtype([("date", "<i4"), ("marks", "<i4")])
#: A signal's totals on one day. `day` is a place in the profile's days, and `signal` a place in its names.
TOTAL = np.dtype([("day", "u1"), ("signal", "u1"), ("count", "<f4"), ("amount", "<f4"), ("excess", "<f4")])
KEY, NEWER_DAYS, OLDER_DAYS = range(3)
_HEADER = struct.Struct("<4q")


class Profile(NamedTuple):
    days: np.ndarray  # of DAY_ROW, the oldest first
    keys: np.ndarray  # [subject, host or country, (key, a bit for each of the last 64 days, and of the 64 before)]
    totals: np.ndarray  # of TOTAL, for the signals and days that have any
    names: bytes  # of the signals, one a line

    def packed(self) -> bytes:
        header = _HEADER.pack(len(self.days), len(self.keys), len(self.totals), len(self.names))
        return b"".join([header, self.days.tobytes(), self.keys.tobytes(), self.totals.tobytes(), self.names])

    @classmethod
    def of(cls, packed: bytes | None) -> "Profile":
        packed = packed or bytes(_HEADER.size)
        day_count, key_count, total_count, name_bytes = _HEADER.unpack_from(packed)
        days = np.frombuffer(packed, DAY_ROW, day_count, _HEADER.size)
        keys = np.frombuffer(packed, np.int64, 3 * key_count, _HEADER.size + days.nbytes).reshape(-1, 3)
        totals = np.frombuffer(packed, TOTAL, total_count, _HEADER.size + days.nbytes + keys.nbytes)
        return cls(days, keys, totals, packed[len(packed) - name_bytes :])

    def before(self, date: int) -> "Profile":
        """Return the profile without that local day and all later ones."""
        kept = int(np.searchsorted(self.days["date"], date))
        dropped = len(self.days) - kept
        seen = np.unpackbits(self.keys[:, NEWER_DAYS:].copy().view(np.uint8), axis=1, bitorder="little")
        seen = np.pad(seen[:, dropped:], ((0, 0), (0, dropped)))
        keys = np.column_stack([self.keys[:, KEY], np.packbits(seen, axis=1, bitorder="little").view(np.int64)])
        return Profile(self.days[:kept], keys[seen.any(1)], self.totals[self.totals["day"] < kept], self.names)
