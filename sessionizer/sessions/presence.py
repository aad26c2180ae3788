"""Decides whose an event is from who was at its host.

An event that names only a host or an address goes to whoever was there. One that is still nobody's is stored under its
host, and so is what a locked machine does by itself.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import AT_SCREEN, WEB, Action, is_among
from conro.sessionizer.columnar.columns import has_text, marked, millis, where_text, whole
from conro.sessionizer.columnar.compact import rows_where
from conro.sessionizer.events import in_millis, no_events, with_fields
from conro.sessionizer.identity.names import HOST_PREFIX
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.logon_ids import DISPLAY_NAME_PREFIX, introductions, under_own_names
from conro.sessionizer.sessions.stays import Screen, changes_in, occupants, stays_of
from conro.sessionizer.sources.cert import LOGS

#: A machine does these by itself. Whatever sends data out, or destroys it, stays with the person who is named.
BACKGROUND = (Action.VISIT, Action.DOWNLOAD, Action.RUN, Action.FILE_OPEN, Action.FILE_WRITE)


class Attribution(NamedTuple):
    state: pa.Table  # the logons and locks that may still matter, and the events that the watermark has not reached
    inferred: pa.Table  # every undecided event that has now been decided, changed or not
    ambiguous: int  # These went to their host because two or more people were there,
    unclaimed: int  # and these because nobody was.


def is_undecided(events: pa.Table, may_be_locked: bool = True) -> np.ndarray:
    """Mark the events whose user only `attribute` can settle. It gives each of them back in `inferred`.

    Where no host can be locked, nothing that names a person is the machine's own.
    """
    undecided = ~has_text(events["user"])
    # CERT's logs have neither locks nor SIDs, and need not pay for them.
    is_cert = where_text(events["source"], lambda sources: pc.is_in(sources, pa.array(LOGS)))
    if is_cert.all():
        return undecided
    is_in_doubt = where_text(events["user"], lambda users: pc.starts_with(users, DISPLAY_NAME_PREFIX))
    if may_be_locked:
        is_in_doubt |= _may_be_machines_own(events) & ~is_cert
    return undecided | (is_in_doubt & ~events["inferred"].to_numpy())


def has_locks(*tables: pa.Table) -> bool:
    return any(Action.LOCK.value in events["action"].to_numpy() for events in tables)


def _may_be_machines_own(events: pa.Table) -> np.ndarray:
    actions = events["action"].to_numpy()
    is_placed = has_text(events["pc"]) | (has_text(events["address"]) & is_among(actions, WEB))
    is_hosts = where_text(events["user"], lambda users: pc.starts_with(users, HOST_PREFIX))
    return is_among(actions, BACKGROUND) & is_placed & ~is_hosts


def is_needed(events: pa.Table, undecided: np.ndarray) -> np.ndarray:
    """Mark the events that `attribute` needs: the `undecided` ones, and every logon, logoff, lock and unlock."""
    return undecided | is_among(events["action"].to_numpy(), AT_SCREEN)


def attribute(state: pa.Table, events: pa.Table, watermark: int, rules: SessionRules) -> Attribution:
    """Decide the events before `watermark`.

    A person is at a host from a logon or an unlock until a lock or a logoff, and for at most `rules.longest`. Only the
    needed events of `events` are given, and the `state` that the last call returned.
    """
    if not len(events) and not is_undecided(state).any():
        return Attribution(state, no_events(), 0, 0)
    table = pa.concat_tables([state, events])
    is_due = millis(table["time"]) < watermark
    introduced = introductions(rows_where(table, is_due))
    # What has been decided before stays in the state marked as inferred, so that it is not given out again.
    is_asked = is_due & is_undecided(table)
    asked = under_own_names(rows_where(table, is_asked), introduced)
    is_at_screen = is_among(table["action"].to_numpy(), AT_SCREEN)
    just_decided = asked.filter(is_at_screen[is_asked])
    just_decided = with_fields(just_decided, inferred=pa.repeat(True, len(just_decided)))
    at_screen = pa.concat_tables([table.filter(is_at_screen & is_due & ~is_asked), just_decided])
    changes = changes_in(at_screen, watermark)
    # A sign-in says nothing of presence, so an introduction that is kept as one only remembers its SID.
    remembered = with_fields(introduced, action=np.full(len(introduced), Action.SIGN_IN))
    state = pa.concat_tables([remembered, at_screen.take(changes.still_matter), table.filter(~is_due)])
    if not len(asked):
        return Attribution(state, no_events(), 0, 0)

    stays = stays_of(changes, in_millis(rules.longest))
    is_named = has_text(asked["user"])
    named, by_machine = _without_machines_own(rows_where(asked, is_named), stays)
    found, ambiguous, unclaimed = _by_place(asked.filter(~is_named), stays)
    return Attribution(state, pa.concat_tables([found, named]), ambiguous, unclaimed + by_machine)


def _by_place(events: pa.Table, stays: pa.Table) -> tuple[pa.Table, int, int]:
    """Give events that name nobody to the one person who was there, or else to their host."""
    places, times = whole(events["pc"]), millis(events["time"])
    users, hosts = _host_users(places), places
    counts = np.zeros(len(events), np.int64)
    # Someone at work counts before someone who has just locked the screen. A locked host only names an address.
    for screen in reversed(Screen):
        theirs = stays.filter(stays["screen"].to_numpy() == screen)
        present, rows = occupants(theirs, places, times)
        who = theirs.take(pa.array(rows, mask=present != 1))
        their_hosts = pc.coalesce(whole(who["pc"]), places)
        their_users = _host_users(their_hosts)
        if screen != Screen.LOCKED:
            their_users = pc.coalesce(whole(who["user"]), their_users)
            counts = np.where(present > 0, present, counts)
        users, hosts = pc.if_else(present > 0, their_users, users), pc.if_else(present > 0, their_hosts, hosts)
    found = with_fields(events, user=users, pc=hosts, inferred=counts == 1)
    return found, int(np.sum(counts > 1)), int(np.sum(counts == 0))


def _without_machines_own(events: pa.Table, stays: pa.Table) -> tuple[pa.Table, int]:
    """Give the host what it did in the name of a person who had locked it, and count those events."""
    locked = stays.filter(stays["screen"].to_numpy() == Screen.LOCKED)
    if not len(locked) or not len(events):
        return events, 0

    def joined(users: pa.ChunkedArray, places: pa.ChunkedArray) -> pa.Array:
        return whole(pc.binary_join_element_wise(users, places, "\n"))

    places = joined(events["user"], pc.if_else(pc.equal(events["pc"], ""), events["address"], events["pc"]))
    times = millis(events["time"])
    stays = stays.set_column(stays.column_names.index("place"), "place", joined(stays["user"], stays["place"]))
    present, rows = occupants(stays, places, times)
    who = stays.take(pa.array(rows, mask=present != 1))
    is_own = marked(pc.equal(who["screen"], Screen.LOCKED)) & is_among(events["action"].to_numpy(), BACKGROUND)
    users = pc.if_else(is_own, _host_users(whole(who["pc"])), events["user"])
    return with_fields(events, user=users, pc=pc.if_else(is_own, who["pc"], events["pc"])), int(is_own.sum())


def _host_users(hosts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(HOST_PREFIX, hosts, "")
