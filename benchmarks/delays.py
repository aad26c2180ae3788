"""Measures the time from each incident's first bad act to its first alert, in a backfilled workdir and in log time.

A backfill sees whole sessions, so each one that alerted is replayed to the event at which its firm score passed the
threshold. A stream alerts then, plus its latency. Without early alerts, it would wait until the session closed.
"""

import argparse
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.console.commands.evaluate import labelled_sessions
from conro.console.preparation import Setup
from conro.console.terminal import say
from conro.encoder.bundle import Bundle
from conro.encoder.scoring.detector import Detector
from conro.encoder.serialization import unpack
from conro.sessionizer.columnar.columns import as_rows, millis
from conro.sessionizer.events import HOUR
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.sessions.table import SESSIONS, events_of, with_events
from conro.store.models.bundles import model_folder
from conro.store.sessions.parquet import stored_sessions


class Delay(NamedTuple):
    """The hours from an incident's first act to its first alert."""

    early: float
    at_close: float


def delays_in(workdir: str, labels: str) -> list[Delay]:
    """Return a delay for each incident that was caught. An incident is one scenario in one account."""
    setup = Setup.existing(workdir)
    organisation = setup.unprepared_job().organisation_now()
    sessions = labelled_sessions(setup.workdir, setup.labels(labels))
    incidents: dict[tuple[str, str], list[dict]] = {}
    for row in as_rows(sessions.filter(sessions["verdict"].to_numpy() == Verdict.MALICIOUS)):
        incidents.setdefault((row["user"], row["scenario"]), []).append(row)
    users = {user for user, _ in incidents}
    stored = pa.concat_tables(stored_sessions(setup.workdir, SESSIONS.names, users=users))
    delays = []
    for (user, _), rows in incidents.items():
        alerted = [row for row in rows if row["alert"]]
        if not alerted:
            continue
        theirs = stored.filter(pc.equal(stored["user"], user)).sort_by("closed")
        detector = unpack(Bundle.read(model_folder(setup.workdir, alerted[0]["model"])))
        first_act = min(row["first_act"] for row in rows)
        at_close = min(row["closed"] for row in alerted)
        open_by_then = [row["session_id"] for row in alerted if row["start"] <= at_close]
        early = min(_alert_time(theirs, session_id, detector, organisation) for session_id in open_by_then)
        delays.append(Delay(max(early - first_act, 0) / HOUR, (at_close - first_act) / HOUR))
    return delays


def _alert_time(theirs: pa.Table, session_id: str, detector: Detector, organisation: Organisation) -> int:
    """Return the time of the event that tips one of a person's sessions or, if none does, when the session closed."""
    session = theirs.filter(pc.equal(theirs["session_id"], session_id))
    others = theirs.filter(pc.not_equal(theirs["session_id"], session_id))
    events = events_of(session)
    times = millis(events["time"])

    def has_tipped(last: int) -> bool:
        counted = session.set_column(SESSIONS.get_field_index("events"), SESSIONS.field("events"), [[last + 1]])
        so_far = [others.filter(millis(others["closed"]) <= times[last]), with_events(counted, events[: last + 1])]
        described = describe({}, pa.concat_tables(so_far), organisation)[0][-1:]
        return bool(detector.score(described)["firm_score"][0].as_py() > detector.threshold)

    tipping = bisect_left(range(len(events)), True, key=has_tipped)
    return int(np.append(times, millis(session["closed"]))[tipping])


def in_words(delays: list[Delay]) -> str:
    if not delays:
        return "No incident was caught, so none has a time to its alert."
    early, at_close = np.median(delays, axis=0)
    worst_early, worst_at_close = np.max(delays, axis=0)
    return (
        f"Hours from the first bad act to the alert, for the {len(delays)} incidents caught:\n"
        f"  with early alerts: median {early:.1f}, worst {worst_early:.1f}\n"
        f"  at session close:  median {at_close:.1f}, worst {worst_at_close:.1f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir")
    parser.add_argument("labels")
    given = parser.parse_args()
    say(*in_words(delays_in(given.workdir, given.labels)).splitlines())


if __name__ == "__main__":
    main()
