"""Gathers a stream's late events, so that many of them share one rescoring through the store."""

import time
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.state.journalled import in_pieces
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import HOUR, columns_of, events_from, no_events

#: A rescoring costs more for more people. The next one waits this long, and a little longer for each of them.
LEAST_REST_SECONDS = 3.0
REST_SECONDS_A_PERSON = 0.02
MOST_REST_SECONDS = 120.0
#: In a backlog, log time runs fast. Late events must not wait until many more sessions have closed after theirs.
MOST_REST_IN_LOG_TIME = HOUR
MOST_QUEUED = 500_000


class LateQueue:
    """The first late events pass at once, and those that follow wait for a while. A journal saves it as values."""

    PREFIX = "late-"

    def __init__(self, values: Mapping[str, bytes]) -> None:
        self.values = {name: value for name, value in values.items() if name.startswith(self.PREFIX)}
        self._tables = {name: events_from(columns_of(from_bytes(value))) for name, value in self.values.items()}
        self._rest_until = 0.0
        self._released_at = 0

    def __len__(self) -> int:
        return sum(map(len, self._tables.values()))

    def is_due(self, watermark: int) -> bool:
        has_rested = time.monotonic() >= self._rest_until or watermark >= self._released_at + MOST_REST_IN_LOG_TIME
        return has_rested or len(self) >= MOST_QUEUED

    def add(self, late: pa.Table) -> dict[str, bytes]:
        """Queue the events, and return the values that the journal gains."""
        added = {}
        for piece in in_pieces(plain(late)) if len(late) else ():
            name = f"{self.PREFIX}{len(self._tables)}"
            self._tables[name] = piece
            added[name] = to_bytes(piece)
        self.values |= added
        return added

    def release(self, late: pa.Table, watermark: int) -> tuple[pa.Table, dict[str, bytes]]:
        """Return the queued events, which go on with `late`, and the empty values that remove them from the journal."""
        queued = pa.concat_tables([no_events(), *self._tables.values()])
        removed = dict.fromkeys(self.values, b"")
        self._tables = {}
        self.values = {}
        users = pa.concat_tables([queued.select(["user"]), plain(late.select(["user"]))])["user"]
        if people := pc.count_distinct(users).as_py():
            rest = min(LEAST_REST_SECONDS + REST_SECONDS_A_PERSON * people, MOST_REST_SECONDS)
            self._rest_until = time.monotonic() + rest
            self._released_at = watermark
        return queued, removed

    def forget(self, user: str) -> None:
        self._tables = {name: events.filter(pc.field("user") != user) for name, events in self._tables.items()}
        self.values = {name: to_bytes(events) for name, events in self._tables.items()}
