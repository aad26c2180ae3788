"""Resolves whole columns of names. It remembers each spelling, since the same ones come with every block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.numbering import numbered

MOST_REMEMBERED = 1 << 18
#: Each column is hashed together with the whole table. This many entries cost as much as resolving one name afresh.
_LOOKUPS_A_NAME = 100


class Resolved(NamedTuple):
    column: pa.Array  # empty for a null
    is_null: np.ndarray
    is_empty: np.ndarray
    is_address: np.ndarray


class _Table(NamedTuple):
    logged: pa.Array
    names: pa.Array
    flags: np.ndarray  # a bit for each of Resolved's, and one for a name that is not as it was logged


_NOTHING = _Table(pa.array([], pa.string()), pa.array([], pa.string()), np.zeros(0, np.uint8))
_NULL, _EMPTY, _ADDRESS, _CHANGED = 1, 2, 4, 8


class KnownNames:
    """Threads may share it. If two add names at once, the names of one are simply resolved again later."""

    def __init__(
        self, resolve: Callable[[str], str | None], is_address: Callable[[str], object] = lambda _: False
    ) -> None:
        self._resolve = resolve
        self._is_address = is_address
        self._table = _NOTHING

    def __call__(self, logged: pa.Array) -> Resolved:
        table = self._table
        is_few = len(logged) * _LOOKUPS_A_NAME < len(table.logged)
        if is_few or len(table.logged) >= MOST_REMEMBERED:
            table = _NOTHING
        codes, distinct = numbered(pa.concat_arrays([table.logged, logged]))
        places, fresh = codes[len(table.logged) :], distinct[len(table.logged) :]
        if len(fresh):
            table = self._extended(table, fresh)
            if not is_few:
                self._table = table
        flags = table.flags.take(places)
        column = table.names.take(places) if (flags & _CHANGED).any() else logged
        return Resolved(column, flags & _NULL > 0, flags & _EMPTY > 0, flags & _ADDRESS > 0)

    def _flags(self, name: str | None, logged: str) -> int:
        changed = 0 if name == logged else _CHANGED
        if name is None:
            return changed | _NULL
        if not name:
            return changed | _EMPTY
        return changed | _ADDRESS if self._is_address(name) else changed

    def _extended(self, table: _Table, fresh: pa.Array) -> _Table:
        spellings = fresh.to_pylist()
        names = list(map(self._resolve, spellings))
        flags = list(map(self._flags, names, spellings))
        return _Table(
            pa.concat_arrays([table.logged, fresh]),
            pa.concat_arrays([table.names, pa.array(names, pa.string()).fill_null("")]),
            np.append(table.flags, np.array(flags, np.uint8)),
        )
