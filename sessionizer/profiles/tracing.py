"""Follows data within a session: from the place where it was taken to the way by which it left."""

import numpy as np
import polars as pl
import pyarrow as pa

from conro.sessionizer.actions import ON_FILES, Action, ActionClass
from conro.sessionizer.columnar.columns import whole
from conro.sessionizer.events import MINUTE
from conro.sessionizer.profiles.compared import SessionFacts
from conro.sessionizer.profiles.facts import FILE_TYPES
from conro.sessionizer.profiles.path_parts import file_names

#: An archive, or a transfer that names no file, is taken to hold what was copied this shortly before.
STAGING_MINUTES = 20
#: A mail's encoding swells files, so what was gathered may be this much smaller than what left.
LEAST_SIZE_SHARE = 0.5
SIZE_TOLERANCE = 0.02
_ARCHIVE = list(FILE_TYPES).index("archive") + 1


def sources_of(facts: SessionFacts, gathered: np.ndarray, leaving: np.ndarray) -> np.ndarray:
    """Return, for each event that `leaving` marks, the earlier `gathered` event whose data it holds, or -1."""
    sources = np.full(len(facts), -1)
    takes, exits = np.flatnonzero(gathered), np.flatnonzero(leaving)
    if not len(takes) or not len(exits):
        return sources
    files = np.where(facts.did(*ON_FILES)[exits], exits, _file_just_opened(facts, exits))
    is_named = (files >= 0) & (facts.file_type[files] != _ARCHIVE)
    sources[exits[is_named]] = _by_name(facts, takes, files[is_named])
    copies = takes[facts.in_class(ActionClass.TAKE)[takes]]
    sources[exits[~is_named]] = _by_time_and_size(facts, copies, exits[~is_named])
    # The log of an export or a clone does not say under which name it was saved.
    untraced = exits[is_named & (sources[exits] < 0)]
    sources[untraced] = _by_time_and_size(facts, copies[~facts.did(*ON_FILES)[copies]], untraced)
    return sources


def last_before(facts: SessionFacts, earlier: np.ndarray, later: np.ndarray, minutes: int) -> np.ndarray:
    """Return, for each of the `later` events, its session's last `earlier` one within these minutes, or -1."""
    last = np.append(earlier, -1)[np.searchsorted(earlier, later) - 1]
    is_near = facts.time[later] - facts.time[last] <= minutes * MINUTE
    return np.where(is_near & (last >= facts.starts[facts.session[later]]), last, -1)


def _file_just_opened(facts: SessionFacts, exits: np.ndarray) -> np.ndarray:
    """A program opens a file just before it uploads it. Return the last opening if it is of that size, or -1."""
    opened = facts.latest(facts.did(Action.FILE_OPEN), exits)
    size = facts.size
    is_alike = (size[opened] > 0) & (np.abs(size[exits] - size[opened]) <= SIZE_TOLERANCE * size[opened])
    return np.where(is_alike, opened, -1)


def _by_name(facts: SessionFacts, takes: np.ndarray, exits: np.ndarray) -> np.ndarray:
    def files(rows: np.ndarray) -> pl.DataFrame:
        names = pl.Series(file_names(whole(facts.events["target"].take(rows).cast(pa.string()))))
        return pl.DataFrame({"row": rows, "session": facts.session[rows], "name": names.replace("", None)})

    takes = takes[np.isin(facts.session[takes], facts.session[exits])]
    first_taken = files(takes).group_by("session", "name").agg(source=pl.col("row").min())
    joined = files(exits).join(first_taken, on=["session", "name"], how="left", maintain_order="left")
    sources = joined["source"].fill_null(-1).to_numpy()
    return np.where(sources < exits, sources, -1)


def _by_time_and_size(facts: SessionFacts, takes: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """Where the log gives no size for what was gathered, the time alone decides."""
    if not len(takes) or not len(exits):
        return np.full(len(exits), -1)
    first = np.searchsorted(_moments(facts, takes), _moments(facts, exits) - STAGING_MINUTES * MINUTE)
    end = np.searchsorted(takes, exits)
    size = facts.size
    sums = np.append(0, np.cumsum(size[takes]))
    gathered = sums[end] - sums[first]
    fits = (end > first) & ((gathered == 0) | (gathered >= LEAST_SIZE_SHARE * size[exits]))
    return np.where(fits, takes[end - 1], -1)


def _moments(facts: SessionFacts, rows: np.ndarray) -> np.ndarray:
    """Return the events' times on one line, on which the sessions lie far apart."""
    session = facts.session[rows]
    return session * 2**42 + facts.time[rows] - facts.time[facts.starts[session]]
