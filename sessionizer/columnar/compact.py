"""Dictionary-encode the text columns that repeat, which makes a table cheaper to copy, to store and to send."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, blank_texts, is_blank, whole
from conro.sessionizer.columnar.numbering import numbered

#: A column is encoded if, among its first rows, the distinct texts are fewer than this share.
_TRIAL_ROWS = 2000
_MOST_DISTINCT = 0.9


def compact(table: pa.Table) -> pa.Table:
    """Dictionary-encode the text columns whose first rows repeat. A blank column then takes one byte a row."""
    columns = [_compact(column) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, table.column_names)


def _compact(texts: Column) -> Column:
    trial = texts[:_TRIAL_ROWS]
    if texts.null_count or len(trial.unique()) >= _MOST_DISTINCT * len(trial):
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
        decoded = blank_texts(len(column)) if is_blank(column.dictionary) else column.dictionary_decode()
        table = table.set_column(index, field.name, decoded)
    return table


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
    if not any(pa.types.is_dictionary(chunk.type) for chunk in chunks):
        return pa.concat_arrays(chunks)
    dictionaries = [chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk for chunk in chunks]
    length = sum(map(len, chunks))
    if all(map(is_blank, dictionaries)):
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.uint8), blank_texts(1), safe=False)

    # The dictionaries are put end to end, repeats and all. To unify them, Arrow would have to hash every text.
    codes = np.empty(length, np.int32)
    first_row = first_code = 0
    for chunk, dictionary in zip(chunks, dictionaries, strict=True):
        rows = slice(first_row, first_row + len(chunk))
        codes[rows] = chunk.indices.to_numpy() if pa.types.is_dictionary(chunk.type) else np.arange(len(chunk))
        codes[rows] += first_code
        first_row += len(chunk)
        first_code += len(dictionary)
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays(dictionaries), safe=False)
