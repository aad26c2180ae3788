"""Gives a decoded record's values under their dotted paths, as far as a mapping wants them."""

from typing import TypeAlias

import orjson

from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.templates import column_name
from conro.sessionizer.sources.windows_shapes import Record

Flat: TypeAlias = dict[str, str | None]


class Flattener:
    """A log's records have many keys and few layouts, so it remembers which keys of each layout are of use."""

    def __init__(self, log: LogFormat) -> None:
        self._wanted = log.wanted
        self._branches = log.branches
        self._in_use: dict[tuple[str, ...], list[tuple[str, str]]] = {}  # by an object's path and its keys

    def flat(self, record: Record) -> Flat:
        flat: Flat = {}
        self._add(record, "", flat)
        return flat

    def _add(self, record: Record, above: str, flat: Flat) -> None:
        for key, name in self._keys_in_use(record, above):
            value = record[key]
            if name in self._branches and type(value) is str and value.startswith("{"):
                value = _object_or_none(value) or value
            if name in self._branches and type(value) is dict:
                self._add(value, f"{name}.", flat)
            elif name in self._wanted:
                flat[name] = value if value is None or type(value) is str else orjson.dumps(value).decode()

    def _keys_in_use(self, record: Record, above: str) -> list[tuple[str, str]]:
        """Return the keys that lead to a wanted value, with their paths."""
        layout = (above, *record)
        if (in_use := self._in_use.get(layout)) is None:
            paths = ((key, above + column_name(key)) for key in record)
            in_use = [(key, name) for key, name in paths if name in self._wanted or name in self._branches]
            self._in_use[layout] = in_use
        return in_use


def _object_or_none(text: str) -> Record | None:
    try:
        return dict(orjson.loads(text))
    except orjson.JSONDecodeError:
        return None
