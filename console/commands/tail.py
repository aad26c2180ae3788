"""`conro tail`"""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from conro.console.plurals import counted
from conro.console.terminal import note, say
from conro.store.alerts.revisions import id_of, revision_of

POLL_SECONDS = 0.3


class _Revision(NamedTuple):
    time: int
    id: str
    revision: int
    line: str
    text: list[str]


def tail(arrivals: Iterator[list[bytes]], as_json: bool, show_first: bool, follow: bool) -> None:
    """Show each revision once, though a topic may repeat it after a crash. Of several at once, show only the last."""
    seen: dict[str, int] = {}
    for count, lines in enumerate(arrivals):
        latest = {one.id: one for one in sorted(filter(None, map(_read, lines)), key=lambda one: one.revision)}
        for one in sorted(latest.values()):
            if one.revision > seen.get(one.id, 0):
                seen[one.id] = one.revision
                if count or show_first:
                    say(*([one.line] if as_json else one.text))
        if not follow:
            if not seen:
                note("no alerts")
            return
        if not count:
            note(
                "waiting for alerts; Ctrl-C stops" + ("" if show_first else ", and --from-start shows the earlier ones")
            )
        time.sleep(POLL_SECONDS)


def describe(finding: dict[str, Any]) -> list[str]:
    about = finding["unmapped"]
    start, end = (datetime.fromtimestamp(finding[name] / 1000, UTC) for name in ("start_time", "end_time"))
    until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M}"
    return [
        f"{start:%Y-%m-%d %H:%M} to {until} UTC  {about['user']} on {about['pc'] or 'an unknown host'}  "
        f"{finding['severity']}: 1 in {about['rarity']:,} sessions{_change(about)}",
        *(f"  - {reason['text']}" for reason in about["reasons"]),
        f"  against {counted(about['baseline_days'], 'working day')} of history; alert {id_of(finding)}",
        "",
    ]


def _change(about: dict[str, Any]) -> str:
    if about.get("merged_into"):
        return f" (closed: merged into alert {about['merged_into']})"
    if about.get("closed_as"):
        return " (withdrawn: late events explain it)"
    if about.get("ongoing"):
        return " (still going on)"
    return " (updated)" if about.get("revision", 1) > 1 else ""


def _read(line: bytes) -> _Revision | None:
    try:
        finding = json.loads(line)
        id_, revision = str(id_of(finding)), int(revision_of(finding))
        return _Revision(int(finding["time"]), id_, revision, line.decode("ascii"), describe(finding))
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        note(f"skipped what is not a conro alert: {line[:80].decode(errors='replace')}")
        return None
