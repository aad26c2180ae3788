"""What a key of a cluster does with the batches of several readers."""

import pickle
import random
from itertools import pairwise

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.pipeline.elements import Batch
from conro.pipeline.state.inbox import Inbox, small_batches
from conro.pipeline.state.journalled import ENTRY_BYTES
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import events_from, no_events

WATERMARKS = st.lists(st.integers(1, 12), min_size=1, max_size=6).map(sorted)


@given(st.lists(WATERMARKS, min_size=1, max_size=4), st.integers(0, 9))
def test_the_watermark_is_the_least_of_the_readers_and_the_end_is_that_of_the_last(readers, seed):
    # Each batch holds one event, at the time at which the batch begins.
    unsent = [
        [
            Batch(events_from({"time": [since * 1000]}), since * 1000, until * 1000, final=number == len(marks) - 1)
            for number, (since, until) in enumerate(pairwise([0, *marks]))
        ]
        for marks in readers
    ]
    count = sum(map(len, unsent))
    inbox, chance = Inbox(len(readers), takes_ahead=True), random.Random(seed)
    waiting, timers, reached, merged = [], set(), 0, []
    while any(unsent):
        waiting.append(chance.choice([batches for batches in unsent if batches]).pop(0))
        timers.add(waiting[-1].due)
        least = min((batches[0].since for batches in unsent if batches), default=10**6)
        for now in sorted(timer for timer in timers if timer < least):
            timers.remove(now)
            if any(batch.due <= now for batch in waiting):
                batch, waiting = inbox.on_timer(waiting, reached, now)
                assert reached <= batch.watermark <= least
                assert (millis(batch.table["time"]) >= reached).all()
                reached = batch.watermark
                merged.append(batch)
    assert [batch.final for batch in merged] == [*(False for _ in merged[1:]), True]
    assert (sum(len(batch.table) for batch in merged), reached) == (count, max(map(max, readers)) * 1000)


def test_a_large_batch_waits_in_small_pieces_and_ends_the_input_once():
    texts = np.random.default_rng(0).integers(2**62, size=100_000).astype(str)
    table = events_from({"time": np.arange(100_000), "id": pa.array(texts), "target": pa.array(texts[::-1])})
    pieces = list(small_batches(Batch(table, 0, 200_000, final=True)))
    assert max(len(pickle.dumps(piece)) for piece in pieces) < ENTRY_BYTES < len(pickle.dumps(Batch(table, 0, 0)))
    merged, kept = Inbox().on_timer(pieces, 0, pieces[0].due)
    assert (merged.table, merged.watermark, merged.final, kept) == (table, 200_000, True, [])


def test_a_shard_leaves_a_later_batch_waiting():
    later = Batch(events_from({"time": [5000]}), 4999, 6000)
    assert Inbox().on_timer([later, Batch(no_events(), 0, 5000)], 0, 4999).kept == [later]
