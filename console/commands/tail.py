"""`conro tail`"""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from conro.console.terminal import note, say

POLL_SECONDS = 0.3


def tail(arrivals: Iterator[list[bytes]], as_json: bool, show_first: bool, follow: bool) -> None:
    """Each alert once, though a topic may repeat it after a crash."""
    seen: set[str] = set()
    for count, lines in enumerate(arrivals):
        for _, uid, line, text in sorted(filter(None, map(_read, lines))):
            if uid not in seen and (count or show_first):
                say(*([line] if as_json else text))
            seen.add(uid)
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
        f"{finding['severity']}: 1 in {about['rarity']:,} sessions",
        *(f"  - {reason['text']}" for reason in about["reasons"]),
        f"  against {about['baseline_days']} working days of history; alert {finding['finding_info']['uid']}",
        "",
    ]


def _read(line: bytes) -> tuple[int, str, str, list[str]] | None:
    try:
        finding = json.loads(line)
        return int(finding["time"]), str(finding["finding_info"]["uid"]), line.decode("ascii"), describe(finding)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        note(f"skipped what is not a conro alert: {line[:80].decode(errors='replace')}")
        return None
