"""How a workdir stands: its stream, its model, and its recent scores against what the model expects."""

import time
from typing import Any

import numpy as np
import pyarrow as pa

from conro.encoder.bundle import Bundle
from conro.sessionizer.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.store.models import model_folder
from conro.store.notes import read_note
from conro.store.refits import LAST_REFIT
from conro.store.registry import Registry
from conro.store.sessions import SessionLedger, gathered_so_far
from conro.store.workdir import Workdir

HEARTBEAT = "state/stream.json"
#: A stream that has said nothing for this long is taken to have stopped.
SILENT_SECONDS = 60
RECENT_DAYS = 7
#: With fewer recent sessions than this, nothing is said of drift.
FEWEST_FOR_DRIFT = 100
MOST_UNKNOWN = 0.02


def stream_state(workdir: Workdir) -> dict[str, Any]:
    note = read_note(workdir / HEARTBEAT)
    return note | {"running": bool(note) and not note["stopped"] and time.time() - note["at"] / 1000 < SILENT_SECONDS}


def health_of(workdir: Workdir) -> dict[str, Any]:
    now, stream = time.time() * 1000, stream_state(workdir)
    model, scores = _model(workdir, now), _scores(workdir)
    warnings = [model["damage"]] if model.get("damage") else []
    if scores["sessions"] >= FEWEST_FOR_DRIFT:
        if not 0.025 <= scores["share_in_top_tenth"] <= 0.25:
            warnings.append(
                f"drift: {scores['share_in_top_tenth']:.0%} of sessions score where a tenth did in training"
            )
        if scores["share_unknown"] > MOST_UNKNOWN:
            warnings.append(f"drift: {scores['share_unknown']:.1%} of events are of kinds that the model never saw")
    warnings += [f"{name} has gone silent" for name in stream.get("silent", [])]
    refit = read_note(workdir / LAST_REFIT)
    if (refit.get("outcome") or "").startswith("failed"):
        warnings.append(f"the last refit {refit['outcome']}")
    gathered = dict(zip(("sessions", "days"), gathered_so_far(workdir), strict=True))
    return {
        "stream": stream,
        "model": model,
        "refit": refit,
        "scores": scores,
        "gathered": gathered,
        "warnings": warnings,
    }


def _model(workdir: Workdir, now: float) -> dict[str, Any]:
    registry = Registry.read(workdir)
    if not registry.current:
        return {}
    model = {
        "name": registry.current,
        "pinned": registry.pinned,
        "age_seconds": (now - registry.promotions[-1].at) / 1000,
    }
    try:
        return model | {"budget": Bundle.read(model_folder(workdir, registry.current)).about["training"]["budget"]}
    except InputError as error:
        return model | {"damage": f"the current model is damaged, so the one before it scores: {error}"}


def _scores(workdir: Workdir) -> dict[str, Any]:
    """Of the last seven days of log time."""
    ledgers = [SessionLedger(workdir, number) for number in range(workdir.settings()["shards"])]
    newest = max((ledger.last_place(ledger.files()[-1]) for ledger in ledgers if ledger.files()), default=None)
    if newest is None:
        return {"sessions": 0, "newest": None}
    since, columns = newest - RECENT_DAYS * DAY, ["closed", "alert", "rarity", "events", "unknown_events"]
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
