"""Copy tables cheaply: text columns that repeat are dictionary-encoded, and blank columns are not copied at all."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Column, blank_column, is_blank, whole
from conro.sessionizer.columnar.numbering import numbered

#: A column is encoded if, among its first rows, the distinct texts are fewer than this share.
_TRIAL_ROWS = 2000
_MOST_DISTINCT = 0.9
#: To copy fewer rows than this takes less time than to see which columns are blank.
_FEW_ROWS = 2000


def compact(table: pa.Table) -> pa.Table:
    """Dictionary-encode the text columns whose first rows repeat, unless they are blank."""
    columns = [_compact(whole(column)) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, table.column_names)


def _compact(texts: pa.Array) -> Column:
    trial = texts[:_TRIAL_ROWS]
    if texts.null_count or is_blank(texts) or len(trial.unique()) >= _MOST_DISTINCT * len(trial):
        return texts
    codes, distinct = numbered(texts)
    narrow_codes = codes.astype(np.min_scalar_type(len(distinct)))
    return pa.DictionaryArray.from_arrays(narrow_codes, distinct, safe=False)


def plain(table: pa.Table, only_sparse: bool = False) -> pa.Table:
    """Decode the dictionary columns.

    With `only_sparse`, decode only those whose dictionary is longer than the table, as it may be in a small slice.
    """
    for index, field in enumerate(table.schema):
        if not pa.types.is_dictionary(field.type):
            continue
        column = whole(table.column(index))
        if only_sparse and len(column.dictionary) <= len(column):
            continue
        is_empty = is_blank(column.dictionary)
        decoded = blank_column(field.type.value_type, len(column)) if is_empty else column.dictionary_decode()
        table = table.set_column(index, field.name, decoded)
    return table


def without_blanks(table: pa.Table) -> pa.Table:
    """Leave out the columns that are blank."""
    return table.select([name for name in table.column_names if not all(map(is_blank, table[name].chunks))])


def with_blanks(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the schema's columns in its order. Those that the table lacks are blank."""
    present = set(table.column_names)
    columns = [table[field.name] if field.name in present else blank_column(field.type, len(table)) for field in schema]
    return pa.table(columns, schema.names)


def take_rows(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """Return what `table.take(rows)` does, in less time if many of the columns are blank."""
    if len(rows) < _FEW_ROWS:
        return table.take(rows)
    if rows.min() < 0 or rows.max() >= len(table):  # Arrow would check this again for each column.
        raise IndexError(f"rows from {rows.min()} to {rows.max()} of a table of {len(table)}")
    places = pa.array(rows)
    columns = [
        blank_column(column.type, len(rows))
        if all(map(is_blank, column.chunks))
        else pc.take(whole(column), places, boundscheck=False)
        for column in table.columns
    ]
    return pa.table(columns, schema=table.schema)


def rows_where(table: pa.Table, marks: np.ndarray) -> pa.Table:
    """Return what `table.filter(marks)` does. If every row is marked, nothing is copied."""
    return table if marks.all() else take_rows(table, np.flatnonzero(marks))


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """Concatenate tables into one with a single chunk. A column stays encoded if it is so in any of them."""
    columns = []
    for parts in zip(*(table.columns for table in tables), strict=True):
        chunks = [chunk for part in parts for chunk in part.chunks if len(chunk)]
        columns.append(_concatenated(chunks) if chunks else whole(parts[0]))
    return pa.table(columns, tables[0].column_names)


def _concatenated(chunks: list[pa.Array]) -> pa.Array:
    if len(chunks) == 1:
        return chunks[0]
    length = sum(map(len, chunks))
    if not any(pa.types.is_dictionary(chunk.type) for chunk in chunks):
        is_empty = length >= _FEW_ROWS and all(map(is_blank, chunks))
        return blank_column(chunks[0].type, length) if is_empty else pa.concat_arrays(chunks)

    # The dictionaries are put end to end, repeats and all. To unify them, Arrow would have to hash every text.
    codes = np.empty(length, np.int32)
    dictionaries = []
    first_row = first_code = 0
    for chunk in chunks:
        own_codes, dictionary = _encoded(chunk)
        np.add(own_codes, np.int32(first_code), out=codes[first_row : first_row + len(chunk)], casting="unsafe")
        dictionaries.append(dictionary)
        first_row += len(chunk)
        first_code += len(dictionary)
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays(dictionaries), safe=False)


def _encoded(chunk: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Return the codes and the dictionary of any column, without looking for repeats."""
    if pa.types.is_dictionary(chunk.type):
        return chunk.indices.to_numpy(), chunk.dictionary
    if is_blank(chunk):
        return np.zeros(len(chunk), np.uint8), chunk[:1]
    return np.arange(len(chunk)), chunk
