"""Recognises events that are known already, so that logs which overlap add nothing twice."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import marked, millis, whole
from conro.sessionizer.columnar.compact import plain

#: Every release has stored these fields, so they also recognise an event that an earlier one stored.
_WHAT = ("action", "id", "target", "sender", "attachments", "amount", "source")
_WHO = ("user", "pc")


def is_known(events: pa.Table, known: pa.Table, whoever: bool = False) -> np.ndarray:
    """Mark the events that are among the known ones. With `whoever`, the user and the host are not compared."""
    marks = np.zeros(len(events), bool)
    times, known_times = millis(events["time"]), millis(known["time"])
    candidates = np.flatnonzero(np.isin(times, known_times))
    if len(candidates):
        fields = _WHAT if whoever else (*_WHO, *_WHAT)
        rivals = np.flatnonzero(np.isin(known_times, times[candidates]))
        marks[candidates] = marked(pc.is_in(_keys(events, candidates, fields), _keys(known, rivals, fields)))
    return marks


def _keys(events: pa.Table, rows: np.ndarray, fields: tuple[str, ...]) -> pa.Array:
    chosen = plain(events.select(["time", *fields]).take(rows))
    texts = [column.cast(pa.string()) for column in (chosen["time"].cast(pa.int64()), *chosen.columns[1:])]
    return whole(pc.binary_join_element_wise(*texts, "\0"))
