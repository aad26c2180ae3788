"""Removes the header that Confluent's Schema Registry puts before a JSON record: a zero byte and a schema's id."""

from dataclasses import replace

import numpy as np

from conro.sessionizer.files.lines import Lines

HEADER_BYTES = 5


def unframed(lines: Lines) -> Lines:
    """No setting is needed, since no record of text begins with a zero byte."""
    long_enough = np.flatnonzero(lines.ends - lines.starts > HEADER_BYTES)
    firsts = lines.starts[long_enough]
    framed = long_enough[(lines.data[firsts] == 0) & (lines.data[firsts + HEADER_BYTES] == ord("{"))]
    starts = lines.starts.copy()
    starts[framed] += HEADER_BYTES
    return replace(lines, starts=starts)


def unframed_value(value: bytes) -> bytes:
    return unframed(Lines.of_records([value], [0])).raw(0)
