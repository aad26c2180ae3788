"""Works out from logons, locks, unlocks and logoffs who was at which host, and when."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import millis, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY, END_OF_TIME, HOUR
from conro.sessionizer.identity.names import address
from conro.sessionizer.sessions.logon_ids import ANY_ID, INSTANT, NO_ID, numbered_ids, rank_in_instant
from conro.sessionizer.sources.filters import on_distinct

#: No logon or lock is remembered for longer. This outlasts a holiday, and bounds the harm if the logons stop coming.
MEMORY = 21 * DAY
#: For this long after a lock, the machine is taken to be finishing what its owner started.
GRACE = HOUR


class Screen(IntEnum):
    IN_USE = 0
    JUST_LOCKED = 1
    LOCKED = 2


class Changes(NamedTuple):
    """The events that changed who was at a screen, ordered by person, host and time."""

    events: pa.Table
    ended: np.ndarray  # when the next change came, or END_OF_TIME
    addressed: np.ndarray  # the row that last gave the host's addresses, or -1
    still_matter: np.ndarray  # the rows of the given events that later ones may depend on


def changes_in(events: pa.Table, watermark: int) -> Changes:
    """`events` are logons, logoffs, locks and unlocks, all of them before the watermark."""
    hosts, host_names = numbered(events["pc"])
    pairs = numbered(events["user"])[0].astype(np.int64) * len(host_names) + hosts
    times, actions = millis(events["time"]), whole(events["action"]).to_numpy()
    contents = [pc.rank(events[name], tiebreaker="min").to_numpy() for name in ("target", "logon_ids")]
    order = np.lexsort((*contents, rank_in_instant(actions), times, pairs))
    ids = numbered_ids(events, actions[order], order)
    order = order[~_are_echoes(pairs[order], times[order], actions[order], ids)]
    pairs, times, actions = pairs[order], times[order], actions[order]

    is_logoff = actions == Action.LOGOFF
    is_last = np.diff(pairs, append=-1) != 0
    stays = np.cumsum(np.roll(is_last | is_logoff, 1))  # A logoff makes a host forget its person.
    gives_addresses = (pc.binary_length(events["target"]).to_numpy()[order] > 0) & ~is_logoff
    addressed = _latest(gives_addresses, stays)
    # The instant of a logoff is still the person's.
    ended = np.where(is_last, END_OF_TIME, np.roll(times + is_logoff, -1))

    lasts = np.flatnonzero(is_last & ~is_logoff)
    kept = np.unique([lasts, addressed[lasts], _latest(actions == Action.LOGON, stays)[lasts]])
    kept = kept[(kept >= 0) & (times[kept] >= watermark - MEMORY)]
    return Changes(events.take(order), ended, addressed, order[kept])


def stays_of(changes: Changes, longest: int) -> pa.Table:
    """List who was at each `place`, which is a host or an address, `since` and `until` when, and at what `screen`."""
    events = changes.events
    times, actions = millis(events["time"]), whole(events["action"]).to_numpy()
    arrivals = np.flatnonzero((actions == Action.LOGON) | (actions == Action.UNLOCK))
    locks = np.flatnonzero(actions == Action.LOCK)
    rows = np.concatenate([arrivals, locks, locks])
    screens = np.repeat(list(Screen), [len(arrivals), len(locks), len(locks)])
    since = times[rows] + np.array([0, 0, GRACE])[screens]
    until = np.minimum(times[rows] + np.array([min(longest, MEMORY), GRACE, MEMORY])[screens], changes.ended[rows])

    with_addresses = np.flatnonzero(changes.addressed[rows] >= 0)
    givers = changes.addressed[rows[with_addresses]]
    listed = pc.split_pattern(whole(events["target"]).take(givers), ";")
    parents = pc.list_parent_indices(listed).to_numpy()
    again = with_addresses[parents]
    stays = pa.table(
        {
            "user": events["user"].take(np.append(rows, rows[again])),
            "pc": events["pc"].take(np.append(rows, rows[again])),
            "place": pa.concat_arrays([whole(events["pc"]).take(rows), on_distinct(address, listed.flatten())]),
            "screen": np.append(screens, screens[again]),
            "since": np.append(since, since[again]),
            "until": np.append(until, np.minimum(until[again], times[givers[parents]] + MEMORY)),
        }
    )
    stays = stays.filter((pc.field("since") < pc.field("until")) & (pc.field("place") != "") & (pc.field("pc") != ""))
    return stays.group_by(stays.column_names, use_threads=False).aggregate([])  # A host may list an address twice.


def occupants(stays: pa.Table, places: pa.Array, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the stays at each place and time. Where there is exactly one, also give its row."""
    # In one sweep through each place's time, stays come and go, and a query sees their number and their rows' sum.
    theirs = whole(stays["place"])
    codes, _ = numbered(pa.concat_arrays([theirs, theirs, places]))
    moments = np.concatenate([stays["since"].to_numpy(), stays["until"].to_numpy(), times])
    steps = np.repeat([1, -1, 0], [len(stays), len(stays), len(times)])
    order = np.lexsort((steps == 0, moments, codes))
    rows = np.concatenate([np.tile(np.arange(len(stays)), 2), np.zeros(len(times), int)])
    counts, sums = np.empty((2, len(order)), np.int64)
    counts[order] = np.cumsum(steps[order])
    sums[order] = np.cumsum((steps * rows)[order])
    return counts[2 * len(stays) :], sums[2 * len(stays) :]


def _are_echoes(pairs: np.ndarray, times: np.ndarray, actions: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Mark the logoffs that end nothing: those of any logon but the latest, and those that follow it at once."""
    logon = _latest(actions == Action.LOGON, pairs)
    wanted = ids[:, 0]
    is_logoff = actions == Action.LOGOFF
    fits = (wanted == ANY_ID) | (ids[logon, 0] == NO_ID) | (wanted == ids[logon, 0]) | (wanted == ids[logon, 1])
    age = times - times[logon]
    ends_it = is_logoff & ((wanted == NO_ID) | ((logon >= 0) & fits & (age > INSTANT) & (age < MEMORY)))
    has_ended = np.roll(_latest(ends_it, pairs), 1) > logon  # A logon ends only once.
    return is_logoff & (wanted != NO_ID) & (~ends_it | has_ended)


def _latest(marks: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """For each row, find the latest marked row of its run, itself included, or -1."""
    latest = np.maximum.accumulate(np.where(marks, np.arange(len(marks)), -1))
    return np.where((latest >= 0) & (runs[latest] == runs), latest, -1)
