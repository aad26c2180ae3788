"""Give each distinct value of a column a number."""

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, is_blank, whole


def numbered(texts: Column) -> tuple[np.ndarray, pa.Array]:
    """Return each text's index among the distinct texts, and the distinct texts. No text may be null.

    The distinct texts are in order of first appearance. Those of a dictionary column keep the dictionary's order, and
    include the ones that no row uses.
    """
    texts = whole(texts)
    if pa.types.is_dictionary(texts.type):
        codes, distinct = numbered(texts.dictionary)  # A dictionary may hold the same text more than once.
        return codes.take(texts.indices.to_numpy()), distinct
    if is_blank(texts):
        return np.zeros(len(texts), np.int32), texts[:1]
    encoded = texts.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def numbered_rows(texts: Column, rows: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Number the texts of some rows, and return only texts that they have. Of a dictionary, a text may come twice."""
    chosen = whole(texts).take(rows)
    if not pa.types.is_dictionary(chosen.type):
        return numbered(chosen)
    used = chosen.indices.dictionary_encode()
    return used.indices.to_numpy(), chosen.dictionary.take(used.dictionary)


def numbered_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number integers in the order of their first appearance. Return each one's number, and each number's first row."""
    codes = pa.array(keys).dictionary_encode().indices.to_numpy()
    is_first = np.diff(np.maximum.accumulate(codes), prepend=np.int32(-1)) > 0
    return codes, np.flatnonzero(is_first)
