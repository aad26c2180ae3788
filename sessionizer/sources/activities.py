"""What a record's fields say was done, and to what."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ACTION_NAMES, Action
from conro.sessionizer.columnar.columns import Columns, marked
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import ANY_OTHER, IGNORE, LogFormat

#: CERT's words. The one under None is meant where the log has no such column.
_WORDS: dict[str, dict[str | None, str]] = {
    "logon": {"logon": "logon", "logoff": "logoff"},
    "device": {"connect": "connect", "insert": "connect", "disconnect": "disconnect", "remove": "disconnect"},
    "http": {None: "visit", "www visit": "visit", "www download": "download", "www upload": "upload"},
    "email": {None: "send", "send": "send", "receive": "receive", "view": "receive"},
    "file": {None: "copy_to_drive", **{f"file {verb}": f"file_{verb}" for verb in ("open", "write", "copy", "delete")}},
    MIXED: {name: name for name in ACTION_NAMES},
}
_DRIVE_FLAGS = {"from_removable_media": Action.READ_FROM_DRIVE, "to_removable_media": Action.COPY_TO_DRIVE}
_CODES = {name: code for code, name in enumerate(ACTION_NAMES)} | {IGNORE: -2, None: -1}
#: A request that sends this much is an upload. Forms and telemetry are POSTs too, so the method says little.
UPLOAD_BYTES = 256 << 10


def actions_of(
    log: LogFormat, kind: str, fields: Columns, amounts: np.ndarray, rows: np.ndarray, faults: Faults
) -> np.ndarray:
    known = _WORDS[kind] | {word.lower(): meant for word, meant in log.activities.items() if kind != MIXED}
    if "activity" not in fields:
        actions = np.full(len(rows), _CODES[known[ANY_OTHER if ANY_OTHER in known else None]])
    else:
        codes, words = numbered(fields["activity"])
        meant = [known.get(word.lower(), known.get(ANY_OTHER)) for word in words.to_pylist()]
        actions = np.array([_CODES[name] for name in meant])[codes]
        for k in np.flatnonzero(actions == _CODES[None]):
            faults.reject(rows[k], f'unknown activity "{fields["activity"][k].as_py()[:40]}"')
    faults.ignore(rows[actions == _CODES[IGNORE]], f"the setting logs.{log.name}.activities")
    if kind == "file" and "to_removable_media" in fields:
        actions[actions == Action.COPY_TO_DRIVE] = Action.FILE_OPEN  # the flags say where it went, not the default
        for name, action in _DRIVE_FLAGS.items():
            if name in fields:
                flag = pc.is_in(pc.utf8_lower(fields[name]), pa.array(["true", "1", "yes"]))
                actions[marked(flag) & (actions != Action.FILE_DELETE)] = action
    if kind in ("http", MIXED):
        actions[(actions == Action.VISIT) & (amounts >= UPLOAD_BYTES)] = Action.UPLOAD
    return actions.astype(np.uint8)


def amounts_of(fields: Columns, count: int) -> np.ndarray:
    """Read each record's size. One that is not a number is 0."""
    if "size" not in fields:
        return np.zeros(count, np.int64)
    is_number = pc.match_substring_regex(fields["size"], r"^[0-9]{1,15}(\.[0-9]*)?$")
    return pc.if_else(is_number, fields["size"], "0").cast(pa.float64()).to_numpy().astype(np.int64)


def target_of(kind: str, fields: Columns, empty: pa.Array) -> pa.Array:
    if kind != "email":
        name = {MIXED: "target", "http": "url", "file": "filename", "device": "file_tree", "logon": "ip"}[kind]
        return fields.get(name, empty)
    recipients = pc.binary_join_element_wise(*(fields.get(name, empty) for name in ("to", "cc", "bcc")), ";")
    return pc.utf8_trim(pc.replace_substring(recipients, ";;", ";"), ";")
