"""Builds the CONTEXT columns of sessions that have been compared with their users' profiles."""

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import offsets_of
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.baseline import FINDING
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.context import CONTEXT, SIGNAL, STEP, token_cells
from conro.sessionizer.profiles.counting import Counted
from conro.sessionizer.profiles.familiarity import BASELINE, RECENT, SINCE_FIRST
from conro.sessionizer.profiles.profile import RECENT_DAYS
from conro.sessionizer.profiles.signals import NAMES, SIGNALS
from conro.sessionizer.profiles.signals.signal import Measure, Role


def context_columns(seen: Compared, counted: Counted, earlier: np.ndarray) -> list[pa.Array]:
    facts, timing = seen.facts, seen.timing
    began = facts.time[facts.starts]
    columns = {
        "recent_days": timing.recent_days,
        "baseline_days": timing.baseline_days,
        "leaving": (began >= facts.leaving["watched_from"]) & (began < facts.leaving["watched_until"]),
        "team": facts.numbers("team")[facts.starts],
        "signals": _signals(seen, counted, earlier),
        "steps": _steps(seen),
        "day_marks": _lists(pa.array(timing.marks.ravel()), np.full(len(timing.marks), timing.marks.shape[1])),
        "tokens": token_cells(tokens.encode(seen, _novelty_by_amount(seen, counted)), facts.bounds),
    }
    return [pa.array(columns[field.name], field.type) for field in CONTEXT]


def _lists(items: pa.Array, lengths: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), items)


def _signals(seen: Compared, counted: Counted, earlier: np.ndarray) -> pa.Array:
    facts, findings = seen.facts, counted.findings
    is_stored = np.any(
        [findings[name] != 0 for name in ("day_count", "yesterday_count", "day_before_count", "peak_count")], 0
    )
    stored = findings.ravel().take(np.flatnonzero(is_stored))
    item_at = np.cumsum(is_stored).reshape(findings.shape) - 1

    def places(rows_by_signal: list[np.ndarray], numbers: np.ndarray) -> pa.Array:
        """Make a list for each item from the events of each signal, which are in the order of their sessions.

        `numbers` counts the events or the steps through all sessions. A list counts from its own session's first.
        """
        item = np.concatenate([item_at[facts.session[rows], number] for number, rows in enumerate(rows_by_signal)])
        rows = np.concatenate(rows_by_signal)[np.argsort(item, kind="stable")]
        within_session = numbers[rows] - numbers[facts.starts[facts.session[rows]]]
        return _lists(pa.array(within_session, pa.int32()), np.bincount(item, minlength=len(stored)))

    events = [rows[findings["excess"][facts.session[rows], number] > 0] for number, rows in enumerate(counted.events)]
    sources = [
        signal.sources(seen)[rows] if signal.sources and len(rows) else rows[:0]
        for signal, rows in zip(SIGNALS, events, strict=True)
    ]
    in_timeline = np.arange(len(facts))
    fields = [
        pa.array(NAMES).take(np.nonzero(is_stored)[1]),
        *(pa.array(np.ascontiguousarray(stored[name])) for name in FINDING.names or ()),
        pa.Array.from_buffers(pa.binary(RECENT_DAYS), len(stored), [None, pa.py_buffer(earlier[is_stored].tobytes())]),
        places(events, in_timeline),
        places(sources, in_timeline),
        places([seen.step_starts[np.unique(seen.step[rows])] for rows in events], seen.step),
    ]
    return _lists(pa.StructArray.from_arrays(fields, fields=list(SIGNAL)), np.count_nonzero(is_stored, axis=1))


def _steps(seen: Compared) -> pa.Array:
    facts, firsts = seen.facts, seen.step_starts
    names = pa.array([subject.name for subject in facts.subjects.distinct], pa.string())
    fields = {
        "action": facts.action[firsts],
        "kind": facts.kind[firsts],
        "subject": names.take(facts.subjects.code[firsts]),
        "exposure": facts.exposure[firsts],
        "first_event": firsts - facts.starts[facts.session[firsts]],
        "events": np.bincount(seen.step),
        "failures": np.bincount(seen.step[~facts.succeeded], minlength=len(firsts)),
        "amount": np.bincount(seen.step, facts.numbers("amount")).astype(np.float32),
        "recent_days": seen.step_days[:, RECENT],
        "baseline_days": seen.step_days[:, BASELINE],
        "days_since_first": seen.step_days[:, SINCE_FIRST],
        **{stamp: facts.numbers(stamp)[firsts] for stamp in ("colleagues", "colleagues_lately", "team_rate")},
    }
    steps = pa.StructArray.from_arrays([pa.array(fields[field.name], field.type) for field in STEP], fields=list(STEP))
    return _lists(steps, np.bincount(facts.session[firsts], minlength=len(facts.starts)))


def _novelty_by_amount(seen: Compared, counted: Counted) -> np.ndarray:
    novelty = np.zeros(len(seen.facts), np.uint8)
    for number, rows in enumerate(counted.events):
        if SIGNALS[number].measure == Measure.TOTAL or SIGNALS[number].role == Role.EXIT:
            found = counted.findings[:, number]
            level = np.where(found["usual_count"] > 0, tokens.ABOVE_USUAL, tokens.NEW)
            level[(found["excess"] == 0) & (found["count"] <= found["usual_count"])] = 0
            novelty[rows] = np.maximum(novelty[rows], level[seen.facts.session[rows]])
    return novelty
