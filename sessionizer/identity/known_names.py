"""Resolves whole columns of names, and each spelling only once: a large organisation's all come with every block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

MOST_REMEMBERED = 1 << 18
#: The whole table is gone through for each column. So many entries take as long as resolving one name afresh.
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
    """Threads may share it. What two of them learn at once, one learns again later."""

    def __init__(
        self, resolve: Callable[[str], str | None], is_address: Callable[[str], object] = lambda _: False
    ) -> None:
        self._resolve, self._is_address, self._table = resolve, is_address, _NOTHING

    def __call__(self, logged: pa.Array) -> Resolved:
        from conro.sessionizer.columnar.numbering import numbered  # numba is too slow to load for `status` or `tail`

        table = self._table
        if (is_few := len(logged) * _LOOKUPS_A_NAME < len(table.logged)) or len(table.logged) >= MOST_REMEMBERED:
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

    def _extended(self, table: _Table, fresh: pa.Array) -> _Table:
        names = list(map(self._resolve, spelt := fresh.to_pylist()))
        flags = [
            _CHANGED * (name != logged)
            + (_NULL if name is None else _EMPTY if not name else _ADDRESS * bool(self._is_address(name)))
            for name, logged in zip(names, spelt, strict=True)
        ]
        return _Table(
            pa.concat_arrays([table.logged, fresh]),
            pa.concat_arrays([table.names, pa.array(names, pa.string()).fill_null("")]),
            np.append(table.flags, np.array(flags, np.uint8)),
        )
