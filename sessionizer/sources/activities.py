"""What a record's fields say was done, and to what."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ACTION_NAMES, Action, is_among
from conro.sessionizer.columnar.columns import Columns, marked
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import ANY_OTHER, IGNORE, LogFormat
from conro.sessionizer.sources.templates import column_name

#: These are CERT's words. The one under None is meant where the log has no such column.
_WORDS: dict[str, dict[str | None, str]] = {
    "logon": {"logon": "logon", "logoff": "logoff", "lock": "lock", "unlock": "unlock"},
    "device": {"connect": "connect", "insert": "connect", "disconnect": "disconnect", "remove": "disconnect"},
    "http": {None: "visit", "www visit": "visit", "www download": "download", "www upload": "upload"},
    "email": {None: "send", "send": "send", "receive": "receive", "view": "receive"},
    "file": {None: "copy_to_drive", **{f"file {verb}": f"file_{verb}" for verb in ("open", "write", "copy", "delete")}},
    MIXED: {name: name for name in ACTION_NAMES},
}
_DRIVE_FLAGS = {"from_removable_media": Action.READ_FROM_DRIVE, "to_removable_media": Action.COPY_TO_DRIVE}
#: This stands in place of the action of a record that no rule has decided.
BY_ACTIVITY = -1
_IGNORED = -2
_CODES = {name: code for code, name in enumerate(ACTION_NAMES)} | {IGNORE: _IGNORED, None: BY_ACTIVITY}
#: A request that sends this much is an upload. Forms and telemetry are POSTs too, so that method says little.
UPLOAD_BYTES = 256 << 10
#: These requests carry no file. The bytes of a CONNECT are those of a whole tunnel, such as a video call's.
_NO_UPLOAD = pa.array(["GET", "HEAD", "OPTIONS", "CONNECT"])
_TARGET_FIELDS = {"http": "url", "file": "filename", "device": "file_tree", "logon": "ip"}


def actions_of(log: LogFormat, fields: Columns, ruled: np.ndarray, rows: np.ndarray, faults: Faults) -> np.ndarray:
    """Give each record the action that a rule gave it or, failing that, the one that its `activity` names."""
    by_activity = ruled == BY_ACTIVITY
    if not by_activity.any():
        return ruled.astype(np.uint8)
    known = _WORDS[log.kind] | {word.lower(): meant for word, meant in log.activities.items()}
    if "activity" in fields:
        codes, words = numbered(fields["activity"])
        meant = [known.get(word.lower(), known.get(ANY_OTHER)) for word in words.to_pylist()]
        actions = np.where(by_activity, np.array([_CODES[name] for name in meant])[codes], ruled)
        for k in np.flatnonzero(actions == BY_ACTIVITY):
            if column_name(word := fields["activity"][k].as_py()[:40]) in log.wanted:
                faults.ignore([rows[k]], "a repeated header")
            faults.reject(rows[k], f'unknown activity "{word}"')
    else:
        actions = np.where(by_activity, _CODES[known.get(ANY_OTHER, known.get(None))], ruled)
        faults.reject_all(rows[actions == BY_ACTIVITY], 'no field named "activity", and no rule that applies')
    faults.ignore(rows[actions == _IGNORED], f"the setting logs.{log.name}.activities")
    if log.kind == "file" and "to_removable_media" in fields:
        actions[actions == Action.COPY_TO_DRIVE] = Action.FILE_OPEN  # The flags say where the file went.
        for name, action in _DRIVE_FLAGS.items():
            if name in fields:
                flag = pc.is_in(pc.utf8_lower(fields[name]), pa.array(["true", "1", "yes"]))
                actions[marked(flag) & (actions != Action.FILE_DELETE)] = action
    return np.maximum(actions, 0).astype(np.uint8)


def refined(actions: np.ndarray, fields: Columns, amounts: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Turn each request that sent much into an upload, and each failed logon into a failed sign-in."""
    actions = actions.copy()
    large = np.flatnonzero((actions == Action.VISIT) & (amounts >= UPLOAD_BYTES))
    if "method" in fields:
        large = large[~marked(pc.is_in(pc.utf8_upper(fields["method"].take(large)), _NO_UPLOAD))]
    actions[large] = Action.UPLOAD
    if failed.any():
        actions[failed & is_among(actions, (Action.LOGON, Action.UNLOCK))] = Action.SIGN_IN
    return actions


def target_of(kind: str, fields: Columns, empty: pa.Array) -> pa.Array:
    if "target" in fields or kind == MIXED:
        return next((fields[name] for name in ("target", "url", "filename", "to") if name in fields), empty)
    if kind != "email":
        return fields.get(_TARGET_FIELDS[kind], empty)
    recipients = pc.binary_join_element_wise(*(fields.get(name, empty) for name in ("to", "cc", "bcc")), ";")
    return pc.utf8_trim(pc.replace_substring(recipients, ";;", ";"), ";")
