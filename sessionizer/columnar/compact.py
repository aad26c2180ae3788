"""Tables whose texts are kept by number where they repeat, which makes them less to copy, to store and to send."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import Spans

_REPETITIVE = ("user", "pc", "source", "target")
_TRIAL_ROWS = 2000


def compact(table: pa.Table) -> pa.Table:
    """Only where the first rows do repeat."""
    return pa.table(
        {name: _compact(table[name]) if name in _REPETITIVE else table[name] for name in table.column_names}
    )


def _compact(texts: Column) -> Column:
    if len(numbered(trial := texts[:_TRIAL_ROWS])[1]) >= 0.9 * len(trial):
        return texts
    codes, distinct = numbered(texts)
    return pa.DictionaryArray.from_arrays(codes.astype(np.min_scalar_type(len(distinct))), distinct, safe=False)


def plain(table: pa.Table, only_sparse: bool = False) -> pa.Table:
    """Spelt out. A column is sparse if it has more texts than rows, as a part of a table may."""
    for k, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            texts, codes = (column := whole(table.column(k))).dictionary, column.indices
            if not only_sparse or len(texts) > len(codes):
                table = table.set_column(k, field.name, Spans.of(texts).gather(codes.to_numpy()))
    return table


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """End to end, each column in one piece. Texts that are kept by number stay so; one may get several numbers."""
    names = tables[0].column_names
    chunks = zip(*([column.chunks or [whole(column)] for column in table.columns] for table in tables), strict=True)
    return pa.table([_joined([*chain(*column)]) for column in chunks], names)


def _joined(chunks: list[pa.Array]) -> pa.Array:
    if len(chunks := [chunk for chunk in chunks if len(chunk)] or chunks[:1]) == 1:
        return chunks[0]
    if not any(isinstance(chunk, pa.DictionaryArray) for chunk in chunks):
        return pa.concat_arrays(chunks)
    codes, texts, at, count = np.empty(sum(map(len, chunks)), np.int32), [], 0, 0
    for chunk in chunks:  # Arrow would look each text up, to give it one number
        is_numbered = isinstance(chunk, pa.DictionaryArray)
        texts.append(chunk.dictionary if is_numbered else chunk)
        own = chunk.indices.to_numpy() if is_numbered else np.arange(len(chunk))
        np.add(own, np.int32(count), codes[at : at + len(chunk)], casting="unsafe")
        at, count = at + len(chunk), count + len(texts[-1])
    return pa.DictionaryArray.from_arrays(codes, pa.concat_arrays(texts), safe=False)
