"""How a workdir stands: its stream, its model, and its recent scores against what the model expects."""

import time
from dataclasses import asdict
from typing import Any

from conro.encoder.bundle import Bundle
from conro.sessionizer.errors import InputError
from conro.store.alerts.deliveries import destination_health
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locks import is_locked
from conro.store.files.notes import read_note
from conro.store.models.bundles import model_folder
from conro.store.models.refits import LAST_REFIT
from conro.store.models.registry import Registry
from conro.store.triage.rules import flood_warnings
from conro.store.workdir import CHECKPOINT, LOCK, UNFINISHED_BACKFILL, Workdir

HEARTBEAT = "state/stream.json"
#: The account of the last backfill that finished.
LAST_BACKFILL = "state/last-backfill.json"
#: A stream that has said nothing for this long is taken to have stopped.
SILENT_SECONDS = 60
RECENT_DAYS = 7
#: With fewer recent sessions than this, nothing is said of drift.
FEWEST_FOR_DRIFT = 100
MOST_UNKNOWN = 0.02
MOST_REJECTED = 0.01


def stream_state(workdir: Workdir) -> dict[str, Any]:
    note = read_note(workdir / HEARTBEAT)
    return note | {"running": bool(note) and not note["stopped"] and time.time() - note["at"] / 1000 < SILENT_SECONDS}


def standing_of(workdir: Workdir) -> dict[str, Any]:
    """Return what can be told without reading a session."""
    model, refit = _model(workdir, time.time() * 1000), read_note(workdir / LAST_REFIT)
    return {"stream": stream_state(workdir), "model": model, "refit": refit}


def health_of(workdir: Workdir, standing: dict[str, Any] | None = None) -> dict[str, Any]:
    from conro.store.sessions.parquet import gathered_so_far
    from conro.store.sessions.recent import (
        recent_scores,  # Arrow takes longer to load than all the rest of `conro status`
    )

    standing, scores = standing or standing_of(workdir), recent_scores(workdir, RECENT_DAYS)
    stream, model, refit = standing.values()
    warnings = [model["damage"]] if model.get("damage") else []
    if scores["sessions"] >= FEWEST_FOR_DRIFT:
        if not 0.025 <= scores["share_in_top_tenth"] <= 0.25:
            warnings.append(
                f"drift: {scores['share_in_top_tenth']:.0%} of sessions score where a tenth did in training"
            )
        if scores["share_unknown"] > MOST_UNKNOWN:
            warnings.append(f"drift: {scores['share_unknown']:.1%} of events are of kinds that the model never saw")
    warnings += _stream_warnings(stream) + _workdir_warnings(workdir)
    if (refit.get("outcome") or "").startswith("failed"):
        warnings.append(f"the last refit {refit['outcome']}")
    gathered = dict(zip(("sessions", "days"), gathered_so_far(workdir), strict=True))
    destinations = destination_health(workdir)
    warnings += [destination.warning for destination in destinations if destination.warning]
    standing = standing | {"destinations": [asdict(destination) for destination in destinations]}
    return standing | {"scores": scores, "gathered": gathered, "warnings": warnings}


def _stream_warnings(stream: dict[str, Any]) -> list[str]:
    warnings = [f"{name} has gone silent" for name in stream.get("silent", [])] + stream.get("warnings", [])
    if "at" in stream and not stream["running"] and not stream.get("finished"):
        last_heard = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(stream["at"] / 1000))
        warnings.append(f"the stream has stopped, so no logs are being scored; it was last heard at {last_heard}")
    return warnings + _reject_warnings("the stream", stream.get("account") or {})


def _workdir_warnings(workdir: Workdir) -> list[str]:
    from conro.store.rejects import count_too_late
    from conro.store.state.erased import erasure_requests

    warnings = _reject_warnings("the last backfill", read_note(workdir / LAST_BACKFILL))
    if (unfinished := read_note(workdir / UNFINISHED_BACKFILL)) and not is_locked(workdir / LOCK):
        warnings.append(
            f"a backfill of {unfinished['archive']} did not finish, so sessions may be missing; run it again"
        )
    warnings += flood_warnings(workdir)
    if erasure_requests(workdir) and not is_locked(workdir / LOCK):
        warnings.append("an erasure did not finish; the next stream, backfill or `conro erase` finishes it")
    if too_late := count_too_late(workdir):
        warnings.append(f"{too_late:,} records came too late to be scored; backfill {workdir / 'rejects'} to add them")
    if not (workdir / CHECKPOINT).exists() and workdir.holds_events():
        warnings.append(str(DamagedFile.at(workdir / CHECKPOINT, "missing")))
    return warnings


def _reject_warnings(run: str, account: dict[str, int]) -> list[str]:
    rejected, read = account.get("rejected", 0), account.get("read", 0)
    if rejected <= MOST_REJECTED * read:
        return []
    return [f"{run} rejected {rejected:,} of {read:,} records; the reasons are in the workdir's rejects/"]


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
