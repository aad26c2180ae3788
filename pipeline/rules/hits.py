"""Finds the sessions in which a rule is met."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.pipeline.job import Job
from conro.pipeline.rules.matching import amounts_of, matching_rows
from conro.sessionizer.columnar.columns import millis, offsets_of, owners
from conro.sessionizer.events import in_millis, no_events
from conro.sessionizer.sessions.duplicates import is_known
from conro.sessionizer.sessions.table import events_of
from conro.store.sessions.history import stored_events
from conro.store.triage.rules import Rule, stored_rules


@dataclass(frozen=True)
class Hit:
    rule: Rule
    events: list[int]  # places in the session's timeline
    total: int  # the amount within the rule's time, up to the last of these events
    example: str  # the first event's target


def rule_hits(job: Job, sessions: pa.Table, rules: Sequence[Rule] | None = None) -> dict[int, list[Hit]]:
    """Return the hits of each row that has any. By default, the rules are the workdir's enabled ones."""
    if rules is None:
        rules = [rule for rule in stored_rules(job.workdir) if rule.enabled]
    if not rules:
        return {}
    events = events_of(sessions)
    bounds = offsets_of(sessions["events"].to_numpy())
    session_of_event = owners(bounds)
    hits: dict[int, list[Hit]] = defaultdict(list)
    for rule in rules:
        rows = matching_rows(rule, events, job.organisation_now())
        if not len(rows):
            continue
        matched = events.take(rows)
        amounts = amounts_of(rule, matched)
        totals = _running_totals(job, rule, matched, session_of_event[rows])
        # An amount over a long time is met again only when it passes a further multiple of the limit.
        limit = rule.more_than
        is_met = (totals - 1) // limit > np.maximum(totals - amounts - 1, 0) // limit if limit else totals > 0
        for session in np.unique(session_of_event[rows[is_met]]).tolist():
            own = np.flatnonzero(session_of_event[rows] == session)
            places = (rows[own] - bounds[session]).tolist()
            hits[session].append(Hit(rule, places, int(totals[own].max()), matched["target"][int(own[0])].as_py()))
    return dict(hits)


def _running_totals(job: Job, rule: Rule, matched: pa.Table, sessions: np.ndarray) -> np.ndarray:
    """Sum each event's amount with those before it: in its session, or in its user's last `rule.within`."""
    count = len(matched)
    if rule.within:
        matched = pa.concat_tables([matched, _stored_matches(job, rule, matched)])
    groups = matched["user"].to_numpy() if rule.within else sessions
    times, amounts = millis(matched["time"]), amounts_of(rule, matched)
    totals = np.zeros(len(matched), np.int64)
    _, codes = np.unique(groups, return_inverse=True)
    order = np.lexsort((times, codes))
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        sums = np.append(0, np.cumsum(amounts[rows]))
        dropped_out = np.searchsorted(times[rows], times[rows] - rule.within, "right") if rule.within else 0
        totals[rows] = sums[1:] - sums[dropped_out]
    return totals[:count]


def _stored_matches(job: Job, rule: Rule, matched: pa.Table) -> pa.Table:
    times, users = millis(matched["time"]), matched["user"].unique().to_pylist()
    span = int(times.min()) - rule.within, int(times.max())
    found = [no_events()]
    for stored in stored_events(job.workdir, *span, in_millis(job.rules.longest), users):
        stored = stored.take(matching_rows(rule, stored, job.organisation_now()))
        found.append(stored.filter(~is_known(stored, matched)))
    return pa.concat_tables(found)
