"""Recognises events that are known already, so that logs which overlap add nothing twice."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import WEB, Action, is_among
from conro.sessionizer.columnar.columns import has_text, marked, millis, whole
from conro.sessionizer.columnar.compact import joined, plain
from conro.sessionizer.events import END_OF_TIME
from conro.sessionizer.identity.names import HOST_PREFIX
from conro.sessionizer.sessions.cutting import SessionRules, cut

_FIELDS = ["user", "pc", "address", "inferred", "time", "action", "id", "target", "sender", "amount", "source"]


def is_known(events: pa.Table, known: pa.Table) -> np.ndarray:
    """Mark the events that are among the known ones.

    Whose an event is may be decided otherwise on a second reading, once more logons are known. So where the user of
    either copy was decided by conro, the two need only agree on the machine.
    """
    marks = np.zeros(len(events), bool)
    times, known_times = millis(events["time"]), millis(known["time"])
    candidates = np.flatnonzero(np.isin(times, known_times))
    if not len(candidates):
        return marks
    new = plain(events.select(_FIELDS).take(candidates))
    old = plain(known.select(_FIELDS).take(np.flatnonzero(np.isin(known_times, times[candidates]))))
    new_acts, old_acts = _acts(new), _acts(old)
    found = marked(pc.is_in(_key(new_acts, new["user"], new["pc"]), _key(old_acts, old["user"], old["pc"])))
    new_is_decided, old_is_decided = _is_decided(new), _is_decided(old)
    if new_is_decided.any() or old_is_decided.any():
        new_keys, old_keys = _key(new_acts, _machines(new)), _key(old_acts, _machines(old))
        found = found | marked(pc.is_in(new_keys, old_keys.filter(old_is_decided)))
        found = found | (new_is_decided & marked(pc.is_in(new_keys, old_keys)))
    marks[candidates] = found
    return marks


def is_echo(events: pa.Table, is_new: np.ndarray, context: list[pa.Table], rules: SessionRules) -> np.ndarray:
    """Mark the new logoffs that only repeat another. No session holds those, so they seem new at every reading.

    The context is all the events of their time, themselves included.
    """
    marks = is_new & (events["action"].to_numpy() == Action.LOGOFF)
    if marks.any():
        around = joined(context)
        kept = around.take(cut(around, END_OF_TIME, rules, close_open=True).rows)
        marks[marks] = ~is_known(events.filter(marks), kept)
    return marks


def _acts(events: pa.Table) -> pa.Array:
    """Say what was done, in terms on which every release has agreed.

    Format 1 told uploads from visits by another rule, took a cloud sign-in for a logon with no target, lacked the sizes
    of files, and left a mail trace's status on its recipients.
    """
    actions = events["action"].to_numpy()
    has_id = has_text(events["id"])
    is_sign_in = is_among(actions, (Action.LOGON, Action.SIGN_IN)) & has_id
    kinds = np.select([is_among(actions, WEB), is_sign_in], [Action.VISIT, Action.LOGON], actions)
    targets = pc.if_else(is_sign_in, "", events["target"])
    if (is_mail := actions == Action.SEND).any():
        targets = pc.if_else(is_mail, pc.replace_substring_regex(targets, "##[^;]*", ""), targets)
    amounts = np.where(has_id, 0, events["amount"].to_numpy())
    numbers = (pa.array(column).cast(pa.string()) for column in (millis(events["time"]), kinds, amounts))
    return _key(*numbers, events["source"], events["id"], events["sender"], targets)


def _is_decided(events: pa.Table) -> np.ndarray:
    is_nobodys = ~has_text(events["user"]) | marked(pc.starts_with(events["user"], HOST_PREFIX))
    return is_nobodys | marked(events["inferred"])


def _machines(events: pa.Table) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(events["address"], ""), events["pc"], events["address"])


def _key(*texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    return whole(pc.binary_join_element_wise(*texts, "\0"))
