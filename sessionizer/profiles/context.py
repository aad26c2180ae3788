"""What a session found in its user's profile. It is stored with the session, and a model scores from this alone."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import bytes_of, cells_of, offsets_of, owners, whole
from conro.sessionizer.profiles import days
from conro.sessionizer.profiles.baseline import EXCESS_STEP, FINDING
from conro.sessionizer.profiles.profile import RECENT_DAYS
from conro.sessionizer.profiles.signals import NAMES

_TOKEN = np.dtype("<u4")
#: A session has an item for each signal that it or its user's recent days show. FINDING explains the numbers.
SIGNAL = pa.struct(
    {
        "name": pa.string(),
        **dict.fromkeys(FINDING.names or (), pa.float32()),
        "earlier": pa.binary(RECENT_DAYS),  # the excess on each recent day before this session, from today backwards
        "events": pa.list_(pa.int32()),  # where there is an excess: places in the timeline, the weightiest first
        "sources": pa.list_(pa.int32()),  # if the signal traces data: for each of those events, where it was taken
        "steps": pa.list_(pa.int32()),  # the places in the session's steps to which those events belong
    }
)
#: A step is all of a session's events that have one action and one subject. They are in order of their starts.
STEP = pa.struct(
    {
        "action": pa.uint8(),
        "kind": pa.uint8(),  # the subject's ResourceKind
        "subject": pa.string(),
        "exposure": pa.uint8(),
        "first_event": pa.int32(),  # its place in the timeline
        "events": pa.int32(),
        "failures": pa.int32(),
        "amount": pa.float32(),
        "recent_days": pa.uint8(),  # the person's recent working days with the subject, with today
        "baseline_days": pa.uint8(),
        "days_since_first": pa.uint8(),  # in working days
        "colleagues": pa.uint8(),  # These three are the stamps of the first event.
        "colleagues_lately": pa.uint8(),
        "team_rate": pa.float32(),
    }
)
CONTEXT = pa.schema(
    {
        "recent_days": pa.int32(),
        "baseline_days": pa.int32(),
        "leaving": pa.bool_(),  # The person was on the watchlist.
        "team": pa.int64(),  # the stamp of the first event
        "signals": pa.list_(SIGNAL),
        "steps": pa.list_(STEP),
        "day_marks": pa.list_(pa.int32()),  # of today so far, and of the two working days before
        "tokens": pa.binary(),  # one for each event, as bytes: Parquet is slow on long lists
    }
)


class Context:
    """The CONTEXT columns of some sessions as arrays. Signals that are no longer declared are left out."""

    def __init__(self, sessions: pa.Table) -> None:
        self.sessions = sessions
        self.baseline_days = whole(sessions["baseline_days"]).to_numpy()
        self.team = whole(sessions["team"]).to_numpy()
        self.leaving = whole(sessions["leaving"]).to_numpy(zero_copy_only=False)
        items, bounds = _flattened(sessions["signals"])
        signal = pc.index_in(items.field("name"), pa.array(NAMES)).fill_null(-1).to_numpy()
        #: These three have one value for each signal of each session.
        self.items = items if signal.min(initial=0) >= 0 else items.filter(signal >= 0)
        self.signal = signal[signal >= 0]
        self.session = owners(bounds)[signal >= 0]

    @classmethod
    def of(cls, sessions: pa.Table) -> "Context":
        return cls(sessions)

    def __len__(self) -> int:
        return len(self.sessions)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Turn one value for each item into [session, signal]."""
        table = np.zeros((len(self), len(NAMES)), np.float32)
        table[self.session, self.signal] = values
        return table

    def matrix(self, field: str) -> np.ndarray:
        """Return one of FINDING's numbers as [session, signal]."""
        return self.spread(self.items.field(field).to_numpy())

    @cached_property
    def earlier(self) -> np.ndarray:
        """[item, working days ago]: the excess before the session."""
        bounds, data = bytes_of(self.items.field("earlier").cast(pa.binary()))
        return data[bounds[0] : bounds[-1]].reshape(-1, RECENT_DAYS) * np.float32(EXCESS_STEP)

    @cached_property
    def tokens(self) -> np.ndarray:
        return tokens_of(self.sessions)

    @cached_property
    def token_bounds(self) -> np.ndarray:
        return offsets_of(whole(pc.binary_length(self.sessions["tokens"])).to_numpy() // _TOKEN.itemsize)

    @cached_property
    def days(self) -> np.ndarray:
        """[session, day, feature]: today so far and the two working days before, as days.FEATURES."""
        excess = [self.spread(self.earlier[:, back]) for back in range(days.DAYS)]
        excess[0] = np.maximum(excess[0], self.matrix("excess"))
        lately = [self.spread(self.earlier[:, back + 1 :].mean(1)) for back in range(days.DAYS)]
        counts = [self.matrix(field) for field in ("day_count", "yesterday_count", "day_before_count")]
        marks = _flattened(self.sessions["day_marks"])[0].to_numpy().reshape(-1, days.DAYS).T
        return np.stack([days.features_of(*one) for one in zip(excess, lately, counts, marks, strict=True)], axis=1)


def tokens_of(sessions: pa.Table) -> np.ndarray:
    """Return the tokens of all the sessions' events, end to end."""
    bounds, data = bytes_of(whole(sessions["tokens"]))
    return np.frombuffer(data[bounds[0] : bounds[-1]], _TOKEN)


def token_cells(tokens: np.ndarray, bounds: np.ndarray) -> pa.Array:
    return cells_of((bounds * _TOKEN.itemsize).astype(np.int32), tokens.astype(_TOKEN).view(np.uint8), pa.binary())


def _flattened(lists: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return all the items end to end, and where each row's begin."""
    joined = whole(lists)
    return joined.flatten(), offsets_of(joined.value_lengths().to_numpy())
