"""The scores of the last days of log time, in sum."""

from typing import Any

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.store.sessions.parquet import SessionLedger
from conro.store.workdir import Workdir


def recent_scores(workdir: Workdir, days: int) -> dict[str, Any]:
    ledgers = [SessionLedger(workdir, number) for number in range(workdir.settings()["shards"])]
    newest = max((ledger.last_place(ledger.files()[-1]) for ledger in ledgers if ledger.files()), default=None)
    if newest is None:
        return {"sessions": 0, "newest": None}
    since, columns = newest - days * DAY, ["closed", "alert", "rarity", "events", "unknown_events"]
    recent = pa.concat_tables(ledger.load(path, columns) for ledger in ledgers for path in ledger.files_from(since))
    closed, alerts, rarity, events, unknown = (
        millis(recent["closed"]),
        *(recent[name].to_numpy() for name in columns[1:]),
    )
    kept = closed >= since
    return {
        "newest": newest,
        "sessions": int(kept.sum()),
        "alerts": int(alerts[kept].sum()),
        "alert_rate": float(alerts[kept].mean()),
        "share_in_top_tenth": float(np.mean(rarity[kept] >= 10)),
        "share_unknown": float(unknown[kept].sum() / events[kept].sum()),
    }
