"""What ties a logoff to its logon, and an Entra ID account's names to each other."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import marked, millis, whole
from conro.sessionizer.events import ANY_LOGON, SECOND, with_fields

NO_ID, ANY_ID = 0, 1
#: Windows logs some unlocks as a logon whose own logoff follows within this time. That logoff ends nothing.
INSTANT = 10 * SECOND
#: After the logon, Windows calls an Entra ID account by this domain and its display name.
DISPLAY_NAME_PREFIX = "AZUREAD\\"
_RANKS = np.ones(len(Action), np.int8)
_RANKS[[Action.LOGON, Action.UNLOCK, Action.LOCK, Action.LOGOFF]] = 0, 0, 2, 3


def rank_in_instant(actions: np.ndarray) -> np.ndarray:
    """Of events at the same time, a logon or an unlock comes first, and a lock and then a logoff last."""
    return _RANKS.take(actions)


def numbered_ids(events: pa.Table, actions: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Number the ids that each logon opens, or the one that a logoff is confined to: [event in that order, 2]."""
    ids = np.zeros((len(order), 2), np.int32)
    places = np.flatnonzero(actions <= Action.LOGOFF)
    named = events["logon_ids"].take(order[places]).cast(pa.string())
    given = pc.binary_length(named).to_numpy() > 0
    codes = {"": NO_ID, ANY_LOGON: ANY_ID}
    for place, text in zip(places[given].tolist(), named.filter(given).to_pylist(), strict=True):
        own, _, linked = text.partition(" ")[0].partition(";")
        ids[place] = codes.setdefault(own, len(codes)), codes.setdefault(linked, len(codes))
    return ids


def introductions(events: pa.Table) -> pa.Table:
    """Find, for each Entra ID account's SID, the first event that gives it with the person's own name."""
    tagged = events.filter(pc.match_substring(events["logon_ids"], " "))
    named = tagged.filter(~marked(pc.starts_with(tagged["user"], DISPLAY_NAME_PREFIX)))
    named = named.sort_by([("time", "ascending"), ("user", "ascending")])
    sids = _sids(named)
    return named.take(pc.index_in(sids.unique(), sids))


def under_own_names(events: pa.Table, introduced: pa.Table) -> pa.Table:
    """Give each event under a display name to the person whom an earlier event showed to have its SID."""
    if not len(introduced):
        return events
    theirs = introduced.take(pc.index_in(_sids(events), _sids(introduced)))
    is_known = marked(pc.starts_with(events["user"], DISPLAY_NAME_PREFIX)) & marked(theirs["user"].is_valid())
    is_known &= millis(theirs["time"].fill_null(0)) <= millis(events["time"])
    return with_fields(events, user=pc.if_else(is_known, theirs["user"], events["user"]))


def _sids(events: pa.Table) -> pa.Array:
    return pc.replace_substring_regex(whole(events["logon_ids"]), "^[^ ]* ?", "")
