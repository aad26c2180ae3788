"""Sums up the scores of the last days of log time."""

from typing import Any

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.store.sessions.parquet import LONGEST_SESSION, latest_closing_times, stored_sessions
from conro.store.workdir import Workdir

_COLUMNS = ["closed", "alert", "rarity", "events", "unknown_events"]


def recent_scores(workdir: Workdir, days: int) -> dict[str, Any]:
    if not (latest := latest_closing_times(workdir, 1)):
        return {"sessions": 0, "newest": None}
    newest = latest[0]
    since = newest - days * DAY
    recent = pa.concat_tables(stored_sessions(workdir, _COLUMNS, since=since - LONGEST_SESSION, until=newest))
    recent = recent.filter(millis(recent["closed"]) >= since)
    alerts = recent["alert"].to_numpy()
    return {
        "newest": newest,
        "sessions": len(recent),
        "alerts": int(alerts.sum()),
        "alert_rate": float(alerts.mean()),
        "share_in_top_tenth": float(np.mean(recent["rarity"].to_numpy() >= 10)),
        "share_unknown": float(recent["unknown_events"].to_numpy().sum() / recent["events"].to_numpy().sum()),
    }
