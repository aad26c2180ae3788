"""Finds the events that meet a rule's conditions, by the column.

Patterns become expressions for Arrow's RE2, whose time is linear in the text. So no pattern can stall a stream.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import MAIL, WEB, Action, is_among
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME, Outcome, Unit
from conro.sessionizer.profiles.directory_facts import leaving_of
from conro.sessionizer.profiles.facts import Organisation
from conro.store.triage.rules import Rule

_HOST_OF_URL = r"(?is)^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#\\]*@)?([^/?#:\\]*).*$"


def matching_rows(rule: Rule, events: pa.Table, organisation: Organisation) -> np.ndarray:
    """Return the rows of the events that meet all of the rule's conditions but its amount."""
    is_candidate = _is_by_whom_it_names(rule, events, organisation)
    if rule.actions:
        is_candidate &= is_among(events["action"].to_numpy(), tuple(Action[name.upper()] for name in rule.actions))
    if rule.unit != "events":  # An attempt that failed moved nothing.
        is_candidate &= events["outcome"].to_numpy() == Outcome.SUCCESS
    rows = np.flatnonzero(is_candidate)
    candidates = events.select(["action", "target", "resource", "destination"]).take(rows)
    matches = np.ones(len(rows), bool)
    if rule.resources:
        wanted = _any_of([pattern.replace("\\", "/") for pattern in rule.resources], wildcard=".*")
        texts = (pc.replace_substring(candidates[name], "\\", "/") for name in ("target", "resource"))
        matches &= np.logical_or.reduce([_found(text, wanted) for text in texts])
    if rule.destinations:
        # A name matches whole, or as the domain of a site or of an address.
        wanted = rf"(?:^|[\s;,.@</]){_any_of(rule.destinations, wildcard='[^;, ]*')}\.?(?:$|[\s;,>/:#\\])"
        matches &= _found(_destinations(candidates), wanted)
    return rows[matches]


def amounts_of(rule: Rule, events: pa.Table) -> np.ndarray:
    """Return what each event adds to the rule's amount."""
    if rule.unit == "events":
        return np.ones(len(events), np.int64)
    return np.where(events["unit"].to_numpy() == Unit[rule.unit.upper()], events["amount"].to_numpy(), 0)


def _is_by_whom_it_names(rule: Rule, events: pa.Table, organisation: Organisation) -> np.ndarray:
    def named_since(user: str) -> int:
        person = organisation.people.get(user, {})
        team, role = person.get("department", "").lower(), person.get("role", "").lower()
        is_included = (not rule.teams or team in rule.teams) and (not rule.roles or role in rule.roles)
        if not is_included or team in rule.except_teams or role in rule.except_roles:
            return END_OF_TIME
        return leaving_of(user, organisation)[0] if rule.watchlist else 0

    codes, users = numbered(events["user"])
    return millis(events["time"]) >= np.array([named_since(user) for user in users.to_pylist()], np.int64)[codes]


def _destinations(events: pa.Table) -> pa.ChunkedArray:
    """Return where each event went: a web request's host, a mail's recipients, and any logged destination."""
    actions = events["action"].to_numpy()
    hosts = pc.replace_substring_regex(events["target"], _HOST_OF_URL, r"\1")
    lists_recipients = is_among(actions, (*MAIL, Action.FORWARD))
    implied = pc.if_else(is_among(actions, WEB), hosts, pc.if_else(lists_recipients, events["target"], ""))
    return pc.binary_join_element_wise(implied, events["destination"], ";")


def _any_of(patterns: list[str], wildcard: str) -> str:
    """Translate patterns in which * stands for any text."""
    translated = (wildcard.join(map(_escaped, pattern.split("*"))) for pattern in patterns)
    return f"(?:{'|'.join(translated)})"


def _escaped(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"\\{mark[0]}", text)


def _found(texts: pa.ChunkedArray, expression: str) -> np.ndarray:
    return marked(pc.match_substring_regex(texts, expression, ignore_case=True))
