"""The columns of some records, and the values that a mapping's templates take in them."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Columns, blank_texts, bytes_of, marked, where_text, without_nulls
from conro.sessionizer.sources.filters import FILTERS, on_distinct
from conro.sessionizer.sources.templates import Alternatives, Reference, Template, column_name

_DASH, _SPACE, _ARRAY, _OBJECT = b"- [{"
_EMPTY = pa.array([""]).dictionary_encode()
_ARRAY_OF_WORDS = r'^\["[\w@.+-]+"(,"[\w@.+-]+")*\]$'


class Cells:
    """Text columns by their `column_name`. A null is a key that the record lacks, and an array or object is JSON text.

    Where a method takes `rows`, None means all of them. It returns None for a value that no row has.
    """

    def __init__(self, columns: Columns, size: int, from_json: bool = False, verbatim: bool = False) -> None:
        self.columns = {name: column for name, column in columns.items() if column.null_count < len(column)}
        self.size = size
        self._from_json = from_json
        self._verbatim = verbatim  # If so, a cell is taken as it is: "-" is not an empty field.
        # What is worked out for all the rows is kept, since many rules ask for the same.
        self._given: dict[str, np.ndarray] = {}
        self._clean: Columns = {}
        self._encoded: dict[Alternatives, pa.DictionaryArray] = {}
        self._matching: dict[tuple[Alternatives, str], np.ndarray] = {}

    def values(self, alternatives: Alternatives, rows: np.ndarray | None) -> pa.Array | None:
        """Give each row the value of the first alternative that it has all the parts of."""
        result = None
        for template in alternatives:
            values = self._filled(template, rows, needs_all_parts=len(alternatives) > 1)
            if values is None:
                continue
            result = values if result is None else pc.if_else(pc.equal(result, ""), values, result)
            if template is alternatives[-1] or pc.min(pc.binary_length(result)).as_py():
                break
        return result

    def texts(self, alternatives: Alternatives, rows: np.ndarray) -> pa.Array:
        values = self.values(alternatives, rows)
        return blank_texts(len(rows)) if values is None else values

    def matches(self, alternatives: Alternatives, pattern: str, rows: np.ndarray) -> np.ndarray:
        """Mark the rows whose value matches. A value that is often asked about is evaluated only once."""
        if alternatives not in self._encoded:
            if len(rows) * 2 <= self.size:
                values = self.values(alternatives, rows)
                return _matching(_EMPTY if values is None else values.dictionary_encode(), pattern, len(rows))
            values = self.values(alternatives, None)
            self._encoded[alternatives] = _EMPTY if values is None else values.dictionary_encode()
        if (alternatives, pattern) not in self._matching:
            self._matching[alternatives, pattern] = _matching(self._encoded[alternatives], pattern, self.size)
        return self._matching[alternatives, pattern].take(rows)

    def has(self, reference: Reference) -> bool:
        """Say whether any record has the column, or a value where the path leads."""
        if reference.column in self.columns and not reference.steps:
            return True
        values = self._value(reference._replace(filters=()), None)
        return values is not None and bool(pc.max(pc.binary_length(values)).as_py())

    def _filled(self, template: Template, rows: np.ndarray | None, needs_all_parts: bool) -> pa.Array | None:
        parts = [self._value(part, rows) if isinstance(part, Reference) else part for part in template]
        columns = [part for part in parts if isinstance(part, pa.Array)]
        if any(part is None for part in parts):
            return None
        if not columns:
            return pa.repeat("".join(map(str, parts)), self.size if rows is None else len(rows))
        if len(parts) == 1:
            return columns[0]
        lengths = [pc.binary_length(column).to_numpy() for column in columns]
        is_filled = np.all(lengths, axis=0) if needs_all_parts else np.any(lengths, axis=0)
        return pc.if_else(is_filled, pc.binary_join_element_wise(*parts, ""), "")

    def _value(self, reference: Reference, rows: np.ndarray | None) -> pa.Array | None:
        name, steps = reference.column, reference.steps
        while name not in self.columns and "." in name and not self._from_json:  # A CSV cell may hold JSON.
            name, _, key = name.rpartition(".")
            steps = (key, *steps)
        if name not in self.columns:
            return None
        if rows is not None and not self._is_given(name)[rows].any():
            return None
        is_nested = bool(steps) or "count" in reference.filters
        column = self.columns[name] if is_nested else self._cleaned(name)
        if rows is not None:
            column = column.take(rows)
        if "count" in reference.filters:
            column = on_distinct(lambda text: _count(text, steps), column.fill_null(""))
        elif steps:
            column = on_distinct(lambda text: _joined(_followed(_decoded(text), steps)), column.fill_null(""))
        for name in reference.filters:
            column = FILTERS[name](column)
        return column

    def _is_given(self, name: str) -> np.ndarray:
        if name not in self._given:
            self._given[name] = marked(self.columns[name].is_valid())
        return self._given[name]

    def _cleaned(self, name: str) -> pa.Array:
        if name not in self._clean:
            column = without_nulls(self.columns[name])
            self._clean[name] = column if self._verbatim else _cleaned(column, self._from_json)
        return self._clean[name]


def _matching(encoded: pa.DictionaryArray, pattern: str, size: int) -> np.ndarray:
    """Mark which of so many rows match. `_EMPTY` stands for any number of empty texts."""
    marks = where_text(encoded, lambda texts: pc.match_substring_regex(texts, pattern))
    return np.broadcast_to(marks, size)


def _cleaned(column: pa.Array, from_json: bool) -> pa.Array:
    """Trim the texts, empty those that are a dash or an object, and join each array's items."""
    bounds, data = bytes_of(column)
    used = data[bounds[0] : bounds[-1]]
    if not len(used):
        return column
    if from_json and used.min() <= _SPACE:
        column = pc.ascii_trim_whitespace(column)
        bounds, data = bytes_of(column)
        if not len(data):
            return column
    lengths = np.diff(bounds)
    openings = data.take(bounds[:-1], mode="clip")
    special = (openings == _DASH) & (lengths == 1)
    if from_json:
        special |= ((openings == _ARRAY) | (openings == _OBJECT)) & (lengths > 1)
    if not special.any():
        return column
    return pc.replace_with_mask(column, special, _plain_texts(column.filter(special)))


def _plain_texts(texts: pa.Array) -> pa.Array:
    """Most arrays hold only simple words, such as mail addresses, and are joined without being decoded."""
    joined = pc.replace_substring(pc.utf8_trim(texts, '[]"'), '","', ";")
    others = ~marked(pc.match_substring_regex(texts, _ARRAY_OF_WORDS))
    return pc.replace_with_mask(joined, others, on_distinct(_plain, texts.filter(others))) if others.any() else joined


def _decoded(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return None


def _plain(text: str) -> str:
    if text == "-":
        return ""
    value = _decoded(text)
    return text if value is None else _joined(value if isinstance(value, list) else [])


def _count(text: str, steps: tuple[str, ...]) -> str:
    value = _decoded(text)
    return str(len(_followed(value, steps or ("[]",)))) if isinstance(value, list) else ""


def _joined(values: list[Any]) -> str:
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return ";".join(str(item).strip() for item in items if isinstance(item, str | int | float) and item != "")


def _followed(value: Any, steps: tuple[str, ...]) -> list[Any]:
    """Return all that the steps lead to."""
    values = [value]
    for step in steps:
        values = [found for value in values for found in _stepped(value, step)]
    return values


def _stepped(value: Any, step: str) -> list[Any]:
    if isinstance(value, str):  # Some logs put JSON inside a JSON string.
        value = _decoded(value)
    if not step.startswith("["):
        if not isinstance(value, dict):
            return []
        return (
            [value[step]] if step in value else [value[key] for key in value if column_name(key) == column_name(step)]
        )
    items = value if isinstance(value, list) else [value]
    key, equals, wanted = step[1:-1].partition("=")
    if equals:
        return [item for item in items if _joined(_stepped(item, key)).lower() == wanted.lower()]
    return items[int(key) : int(key) + 1] if key.isdigit() else items
