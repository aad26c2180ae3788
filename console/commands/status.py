"""`conro status`"""

import json
from typing import Any

from conro.console.plurals import counted
from conro.console.terminal import say, when
from conro.console.workdirs import existing_workdir
from conro.store.health import RECENT_DAYS, health_of, standing_of
from conro.store.models.registry import Registry
from conro.store.workdir import Workdir


def first_fit_progress(workdir: Workdir, sessions_needed: int, days_needed: int) -> str | None:
    if Registry.read(workdir).current:
        return None
    from conro.store.sessions.parquet import ready_for_first_fit

    sessions, days = ready_for_first_fit(workdir, sessions_needed)
    return (
        f"no model yet: {sessions:,} of {sessions_needed:,} sessions and {days} of {days_needed} days for the first fit"
    )


def status(location: str, as_json: bool) -> None:
    workdir = existing_workdir(location)
    if as_json:
        say(json.dumps(health_of(workdir)))
        return
    standing = standing_of(workdir)
    say(*(f"{name:14}{text}" for name, text in standing_lines(workdir, standing).items()))
    health = health_of(workdir, standing)
    for name, text in score_lines(health["scores"]).items():
        say(f"{name:14}{text}")
    for one in health["destinations"]:
        say(f"{'delivery':14}to {one['name']}: {one['sent']:,} sent, {one['waiting']:,} waiting")
    for text in health["warnings"]:
        say(f"warning: {text}")


def standing_lines(workdir: Workdir, standing: dict[str, Any]) -> dict[str, str]:
    stream, model, refit = (standing[name] for name in ("stream", "model", "refit"))
    lines = {"stream": "never run"}
    if "at" in stream:
        lines["stream"] = "running" if stream["running"] else f"stopped; last heard {when(stream['at'])}"
        lines["watermark"] = when(stream["watermark"]) if stream["watermark"] else "none yet"
        lines["lag"] = "unknown" if stream["lag"] is None else f"{stream['lag']:,} records"
    if account := stream.get("account"):
        lines["this run"] = (
            f"{account['read']:,} records, {account['rejected']:,} rejected, {account['alerts']:,} alerts, "
            f"{account['suppressed']:,} suppressed"
        )
        lines["open sessions"] = f"{account['open_sessions']:,}"
    if model:
        pinned = ", pinned" if model["pinned"] else ""
        lines["model"] = f"{model['name']}{pinned}, promoted {model['age_seconds'] / 3600:.1f} hours ago"
    elif stream.get("learning"):
        lines["model"] = first_fit_progress(workdir, *stream["learning"]) or ""
    if refit:
        lines["last refit"] = f"up to {when(refit['until'])}: {refit['outcome'] or 'not finished'}"
    return lines


def score_lines(scores: dict[str, Any]) -> dict[str, str]:
    if not scores["sessions"]:
        return {}
    sessions, alerts = counted(scores["sessions"], "session"), counted(scores["alerts"], "alert")
    rate, top, unknown = 1000 * scores["alert_rate"], scores["share_in_top_tenth"], scores["share_unknown"]
    return {
        f"last {RECENT_DAYS} days": f"{sessions}, {alerts} ({rate:.1f} per 1,000)",
        "scores": f"{top:.0%} in training's top tenth; {unknown:.2%} unknown events",
    }
