"""Events that name only a host or an address go to whoever was logged on there."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import marked, millis, owners, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME, EVENTS, no_events
from conro.sessionizer.identity.names import address
from conro.sessionizer.sessions.cutting import SessionRules, cut
from conro.sessionizer.sessions.table import sessionize, timeline_of


class Attribution(NamedTuple):
    state: pa.Table  # the logons that may still matter, and the events that the watermark has not reached
    inferred: pa.Table
    ambiguous: int  # two or more people were logged on
    unclaimed: int  # nobody was


def is_ownerless(events: pa.Table) -> np.ndarray:
    return pc.binary_length(events["user"]).to_numpy() == 0


def divide(events: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Those that have a user; and those that `attribute` takes, which are the others and every logon and logoff."""
    ownerless = is_ownerless(events)
    side = events.take(np.flatnonzero(ownerless | (events["action"].to_numpy() <= Action.LOGOFF)))
    return events.filter(~ownerless) if ownerless.any() else events, side


def attribute(state: pa.Table, events: pa.Table, watermark: int, rules: SessionRules) -> Attribution:
    """Decide the events before `watermark`. Someone is logged on until their logoff, or for `rules.longest`."""
    table, rules = pa.concat_tables([state, events]), replace(rules, idle_timeout=rules.longest)
    ownerless = is_ownerless(table)
    logons, due = table.filter(~ownerless), ownerless & (millis(table["time"]) < watermark)
    state = pa.concat_tables([logons.take(cut(logons, watermark, rules).left), table.filter(ownerless & ~due)])
    if not due.any():
        return Attribution(state, no_events(), 0, 0)
    asked, stays = table.filter(due), _stays(sessionize(no_events(), logons, END_OF_TIME, rules).sessions)

    # One sweep over each place's time: stays come and go, and an event between sees how many there are, and their sum.
    places, _ = numbered(pa.chunked_array([*stays["place"].chunks * 2, *asked["pc"].chunks], pa.string()))
    times = np.concatenate([stays["since"].to_numpy(), stays["until"].to_numpy(), millis(asked["time"])])
    steps = np.repeat([1, -1, 0], [len(stays), len(stays), len(asked)])
    order = np.lexsort((steps == 0, times, places))
    numbers = np.concatenate([np.tile(np.arange(len(stays)), 2), np.zeros(len(asked), int)])
    present, which = (np.cumsum(part[order])[np.argsort(order)][2 * len(stays) :] for part in (steps, steps * numbers))

    who, found = stays.take(which[present == 1]), asked.filter(present == 1)
    columns = {name: found[name] for name in EVENTS.names} | {"user": who["user"], "pc": who["pc"]}
    inferred = pa.table(columns | {"inferred": pa.repeat(True, len(found))}, EVENTS)
    return Attribution(state, inferred, int(np.sum(present > 1)), int(np.sum(present == 0)))


def _stays(sessions: pa.Table) -> pa.Table:
    """For each session, its host and each address that a logon gave: who was there, from when and until when."""
    timeline, bounds = timeline_of(sessions)
    logons = np.flatnonzero(timeline.field("action").to_numpy() == Action.LOGON)
    session, since = owners(bounds)[logons], millis(timeline.field("time"))[logons]
    listed = pc.split_pattern(timeline.field("target").take(logons), ";")
    (codes, given), parents = numbered(listed.flatten()), pc.list_parent_indices(listed).to_numpy()
    addresses = pa.array(map(address, given.to_pylist()), pa.string()).take(codes)
    claims = pa.table(
        {
            "place": pa.concat_arrays([whole(sessions["pc"].take(session)), addresses]),
            "session": np.append(session, session[parents]),
            "since": np.append(since, since[parents]),
        }
    )
    claims = claims.filter(marked(pc.not_equal(claims["place"], "")))
    first = claims.group_by(["place", "session"], use_threads=False).aggregate([("since", "min")])
    theirs = sessions.select(["user", "pc", "end", "closed"]).take(first["session"])
    until = np.maximum(millis(theirs["closed"]), millis(theirs["end"]) + 1)  # the instant of a logoff is still theirs
    who = {"user": theirs["user"], "pc": theirs["pc"]}
    return pa.table(who | {"place": first["place"], "since": first["since_min"], "until": until})
