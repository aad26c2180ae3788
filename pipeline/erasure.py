"""Removes all that a workdir holds of one person.

Whoever holds the workdir's lock does it: the command itself, or a running stream between two cycles. The request stays
on file until everything is gone, so an erasure that is killed is finished by the next run.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.account import Account
from conro.pipeline.state.driver import DriverState
from conro.sessionizer.columnar.columns import from_bytes, marked, to_bytes
from conro.store.alerts.log import alert_files, all_alerts
from conro.store.files.entries import drop_entries
from conro.store.files.json_lines import drop_lines, read_json_lines
from conro.store.files.locations import listing, put
from conro.store.files.notes import read_note, write_note
from conro.store.models.forgetting import forget_in_models
from conro.store.rejects import too_late_files
from conro.store.sessions.examples import example_files
from conro.store.sessions.parquet import GATHERED, SCORED, drop_sessions, session_files, stored_sessions
from conro.store.sessions.session_file import read_sessions
from conro.store.state.directory import forget_in_directory, known_directory
from conro.store.state.erased import ErasureRequest, erasure_requests, note_erased
from conro.store.triage.forgetting import forget_person, name_pattern
from conro.store.triage.suppressions import SUPPRESSIONS, suppressions
from conro.store.triage.verdicts import LABELS, decisions
from conro.store.workdir import Workdir


def inventory(workdir: Workdir, user: str) -> dict[str, int]:
    """Count what is stored of a person, by kind."""
    ids = _ids_of(workdir, user)
    sessions = [
        its for kind in (SCORED, GATHERED) for its in stored_sessions(workdir, ["user", "events"], kind, users=[user])
    ]
    return {
        "sessions": sum(map(len, sessions)),
        "events in them": sum(int(its["events"].to_numpy().sum()) for its in sessions),
        "alerts": sum(alert["unmapped"]["user"] == user for alert in all_alerts(workdir).values()),
        "verdicts": sum(one.user.upper() == user.upper() or one.alert in ids for one in decisions(workdir)),
        "suppressions": sum(rule.user == user for rule in suppressions(workdir)),
        "labelled examples": sum(
            int(_is_of(user)(read_sessions(path, ["user"])).sum()) for path in example_files(workdir)
        ),
        "late records": sum(one["user"] == user for path in too_late_files(workdir) for one in read_json_lines(path)),
        "entries in the directory": int(user in known_directory(workdir).people),
    }


def carry_out_erasures(driver: DriverState) -> None:
    """Carry out the requests that are on file. The driver's state must be ready to be committed."""
    for request in erasure_requests(driver.job.workdir):
        _erase(driver, request)
        request.path(driver.job.workdir).unlink()


def _erase(driver: DriverState, request: ErasureRequest) -> None:
    workdir, user = driver.job.workdir, request.user
    names = {user, *(alias for alias, owner in known_directory(workdir).users.items() if owner == user)}
    note_erased(workdir, names, request.at)

    before = driver.standing
    for state in driver.states:
        state.forget(user)
    removed = driver.standing.minus(before)
    driver.account.add(removed)
    driver.account.add(Account(erased=-(removed.held + removed.waiting)))
    driver.rewrite_journals()
    driver.commit()
    _remove_from_set_aside(workdir, user)

    # Verdicts are found through the person's sessions and alerts, so they go before those.
    ids = _ids_of(workdir, user)
    drop_entries(workdir / LABELS, lambda fields: fields["user"].upper() == user.upper() or fields["alert"] in ids)
    drop_entries(workdir / SUPPRESSIONS, lambda fields: fields["user"] == user)
    forget_in_models(workdir, name_pattern(workdir, user))
    for path in [*session_files(workdir), *session_files(workdir, GATHERED), *example_files(workdir)]:
        drop_sessions(path, _is_of(user))
    for path in alert_files(workdir):
        drop_lines(path, lambda finding: finding["unmapped"]["user"] == user)
    for path in too_late_files(workdir):
        drop_lines(path, lambda record: record["user"] == user)
    forget_person(workdir, user, request.by, request.why)
    forget_in_directory(workdir, user)


def _is_of(user: str) -> Callable[[pa.Table], np.ndarray]:
    return lambda rows: marked(pc.equal(rows["user"], user))


def _ids_of(workdir: Workdir, user: str) -> set[str]:
    """Return the ids of a person's sessions and alerts."""
    tables = [*stored_sessions(workdir, ["user", "session_id"], users=[user])]
    tables += [read_sessions(path, ["user", "session_id"]) for path in example_files(workdir)]
    sessions = {id_ for table in tables for id_ in table["session_id"].filter(_is_of(user)(table)).to_pylist()}
    return sessions | {id_ for id_, alert in all_alerts(workdir).items() if alert["unmapped"]["user"] == user}


def _remove_from_set_aside(workdir: Workdir, user: str) -> None:
    """A run that was killed may have left some of the person's events for the next one."""
    for path in listing(workdir / "state/rescoring", "*/*") + listing(workdir / "state/uncommitted", "*"):
        if path.name.endswith(".arrow"):
            events = from_bytes(path.read_bytes())
            put(path, to_bytes(events.filter(~_is_of(user)(events))))
        elif path.name.endswith(".json") and user in (since := read_note(path).get("since", {})):
            write_note(path, {"since": {name: time for name, time in since.items() if name != user}})
