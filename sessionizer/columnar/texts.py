"""Take rows of a table."""

import numpy as np
import pyarrow as pa


def taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return table.take(rows)
