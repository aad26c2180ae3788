"""Puts events in an order that their fields alone fix, and finds those that were delivered twice."""

from collections.abc import Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from conro.sessionizer.columnar.compact import plain

#: All that the stamps depend on, as numbers. They include `time`, and `flow`, which is -1 where nothing is counted.
Columns = Mapping[str, np.ndarray]


def distinct_in_order(events: pa.Table, columns: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put some rows in order of time, and leave out those that repeat another.

    Also return each event's place among the rows that are left. For an event that was not given, that is their number.
    """
    order = rows.take(np.argsort(columns["time"].take(rows), kind="stable"))
    same_time = np.diff(columns["time"].take(order)) == 0
    follows = np.append(False, same_time)
    tied = np.flatnonzero(follows | np.append(same_time, False))
    is_repeat = np.zeros(len(order), bool)
    if len(tied):
        contents = _contents(events, columns, order[tied])
        # A key has the number of its instant in its high bits, and as much of the hash as fits in the others.
        instant_bits = len(tied).bit_length()
        keys = np.cumsum(~follows[tied], dtype=np.uint64) << (64 - instant_bits) | contents >> instant_bits
        by_content = np.argsort(keys)
        order[tied] = order[tied[by_content]]
        is_repeat[tied[1:]] = np.diff(contents[by_content]) == 0
    distinct = order[~is_repeat]
    place = np.full(len(events), len(distinct))
    place[order] = np.cumsum(~is_repeat) - 1
    return distinct, place


def _contents(events: pa.Table, columns: Columns, rows: np.ndarray) -> np.ndarray:
    """Hash all that the stamps of some events depend on, and what tells two counted events apart."""
    hashes = pl.DataFrame(columns).hash_rows().to_numpy().take(rows)
    counted = np.flatnonzero(columns["flow"].take(rows) >= 0)
    texts = plain(events.select(["id", "target"]).take(rows[counted]))
    hashes[counted] ^= pl.DataFrame(texts).hash_rows().to_numpy()
    return hashes
