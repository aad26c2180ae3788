"""Converts a profile of the first stored format."""

import numpy as np

from conro.sessionizer.profiles.familiarity import ALL_HOURS
from conro.sessionizer.profiles.profile import DAY_ROW, TOTAL, Profile

#: A day's row held its date, its hours and these counts. Each is listed with the signals that now count its events.
_COUNTS = (
    ("away",),
    ("drive_away",),
    ("drive_connections",),
    ("files_to_drive",),
    ("files_from_drive",),
    ("programs_to_drive",),
    ("files_deleted",),
    ("uploads", "personal_uploads"),
    ("downloads", "files_taken"),
    ("attachments_outside", "personal_mail"),
    ("recipients",),
)
_CARRIED_BYTES = 2 * 14 * 4
_FEATURE_BYTES = 3 * 48


def profile_from_format_1(packed: bytes) -> bytes:
    """Keep the days, hours, sites, hosts and counts. Format 1 knew no amounts, so those start empty."""
    key_count = int.from_bytes(packed[:8], "little")
    keys = np.frombuffer(packed, np.int64, 3 * key_count, 8).reshape(-1, 3)
    newest_first = np.frombuffer(packed[8 + keys.nbytes + _CARRIED_BYTES : -_FEATURE_BYTES], np.int32)
    rows = newest_first.reshape(-1, 2 + len(_COUNTS))[::-1]
    days = np.zeros(len(rows), DAY_ROW)
    days["date"] = rows[:, 0]
    near = rows[:, 1].astype(np.int64)  # Format 1 marked the hour on either side too.
    days["marks"] = near & (near << 1 | near >> 23) & (near >> 1 | near << 23) & ALL_HOURS
    columns = {name: column for column, names in enumerate(_COUNTS, 2) for name in names}
    counts = rows[:, list(columns.values())]
    day, signal = np.nonzero(counts)
    totals = np.zeros(len(day), TOTAL)
    totals["day"] = day
    totals["signal"] = signal
    totals["count"] = counts[day, signal]
    return Profile(days, keys, totals, "\n".join(columns).encode()).packed()
