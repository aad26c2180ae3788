"""One entry of a journal, as bytes: a JSON header, a table of events and a table of named values."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import pyarrow as pa

from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import columns_of, events_from
from conro.store.files.notes import FORMAT

_LENGTH_BYTES = 4


@dataclass(frozen=True)
class Header:
    sequence: int  # A bag keeps no order, so entries are numbered.
    watermark: int
    is_shard: bool  # It is false for the organisation's state.
    is_snapshot: bool = False  # A journal is a snapshot, followed by the changes since.
    revised_at: int = 0  # the stamp of the last rescoring that the state includes
    replaced: list[str] = field(default_factory=list)  # These users' events in earlier entries are void.


@dataclass(frozen=True)
class Entry:
    header: Header
    events: pa.Table
    values: dict[str, bytes]  # An empty value removes its name.

    def encode(self) -> bytes:
        events = to_bytes(self.events)
        names, values = pa.array(self.values.keys(), pa.string()), pa.array(self.values.values(), pa.large_binary())
        body = events + to_bytes(pa.table({"name": names, "value": values}))
        sizes = {"format": FORMAT, "events_size": len(events), "size": len(body), "checksum": zlib.crc32(body)}
        head = json.dumps(sizes | asdict(self.header)).encode()
        return len(head).to_bytes(_LENGTH_BYTES) + head + body


def decode_entries(data: bytes) -> Iterator[Entry]:
    """Decode entries that stand end to end. Raise ValueError on reaching one that is cut short or damaged."""
    at = 0
    while at < len(data):
        head_end = at + _LENGTH_BYTES + int.from_bytes(data[at : at + _LENGTH_BYTES])
        head = json.loads(data[at + _LENGTH_BYTES : head_end])
        if (found := head.pop("format")) != FORMAT:
            raise InputError(f"the saved state is of format {found}; upgrade conro to go on from it")
        at = head_end + head.pop("size")
        body, split = data[head_end:at], head.pop("events_size")
        if zlib.crc32(body) != head.pop("checksum"):
            raise ValueError("an entry of the journal is damaged")
        values = dict(zip(*from_bytes(body[split:]).to_pydict().values(), strict=True))
        yield Entry(Header(**head), events_from(columns_of(from_bytes(body[:split]))), values)
