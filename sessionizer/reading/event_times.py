"""Reads the times of a block's records."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.clock import LONGEST_SILENCE
from conro.sessionizer.columnar.columns import marked
from conro.sessionizer.dates import UNREADABLE, Calendar
from conro.sessionizer.events import DAY, HOUR, MINUTE
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.readings import Reading
from conro.sessionizer.sources.templates import column_name

#: A log that is written in order steps back by less than this, unless the clocks do.
_JITTER = 5 * MINUTE
_NAMES_ITS_ZONE = r"(Z|GMT|UTC|[+-]\d\d:?\d\d|\)\\?/)$|^[\d.]+$"


def times_of(reading: Reading, calendar: Calendar, faults: Faults) -> np.ndarray:
    dates, rows = reading.fields["date"], reading.rows
    times = calendar.parse(dates)
    bad = np.flatnonzero(times == UNREADABLE)
    unread = dates.take(bad)
    for row, text, fault in zip(rows[bad], unread.to_pylist(), calendar.faults(unread), strict=True):
        # A header comes again where files were joined, or sent whole to a topic.
        if {column_name(text), column_name(text.partition(" ")[0])} & reading.log.wanted:
            faults.ignore([row], "a repeated header")
        faults.reject(row, fault)
    if calendar.timezone != "UTC":
        _place_in_repeated_hour(times, reading, calendar)
    faults.reject_all(rows[times > _horizon()], f"dated more than {LONGEST_SILENCE // DAY} days in the future")
    return times


def _horizon() -> float:
    """A record from a host whose clock is fast is kept, and waits for its time. One from past this time is not."""
    return time.time() * 1000 + LONGEST_SILENCE


def _place_in_repeated_hour(times: np.ndarray, reading: Reading, calendar: Calendar) -> None:
    """When clocks go back, a host's local times step back once. Move the later ones to the hour's second showing."""
    readable = times[(times > 0) & (times <= _horizon())]
    if not len(readable):
        return
    hours = np.arange(readable.min() // HOUR, readable.max() // HOUR + 1) * HOUR
    repeated = hours[calendar.second_showing(hours) != hours]
    if not len(repeated):
        return
    places = np.flatnonzero(np.isin(times - times % HOUR, repeated))
    places = places[~marked(pc.match_substring_regex(reading.fields["date"].take(places), _NAMES_ITS_ZONE))]
    places = places[np.argsort(reading.rows[places])]
    if times[np.argmin(reading.rows)] > times[np.argmax(reading.rows)] + HOUR:  # The export has the newest first.
        places = places[::-1]
    hosts = reading.fields["pc"].take(places) if "pc" in reading.fields else pa.repeat("", len(places))
    codes = hosts.dictionary_encode().indices.to_numpy()
    for host in np.unique(codes):
        its = places[codes == host]
        if len(steps := np.flatnonzero(np.diff(times[its]) < -_JITTER)) == 1:
            later = its[steps[0] + 1 :]
            times[later] = calendar.second_showing(times[later])
