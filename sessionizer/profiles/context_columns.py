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
from conro.sessionizer.profiles.signals.signal import Measure


def context_columns(seen: Compared, counted: Counted, earlier: np.ndarray) -> list[pa.Array]:
    facts, timing = seen.facts, seen.timing
    columns = {
        "recent_days": timing.recent_days,
        "baseline_days": timing.baseline_days,
        "leaving": facts.time[facts.starts] >= facts.leaving[:, 0],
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
    is_stored = (
        findings["day_count"] + findings["yesterday_count"] + findings["day_before_count"] + findings["peak_count"] > 0
    )
    signal = np.nonzero(is_stored)[1]
    item_at = np.cumsum(is_stored).reshape(is_stored.shape) - 1
    behind = [rows[findings["excess"][facts.session[rows], number] > 0] for number, rows in enumerate(counted.events)]
    item = np.concatenate([item_at[facts.session[rows], number] for number, rows in enumerate(behind)])
    events = np.concatenate(behind)[np.argsort(item, kind="stable")]
    places = pa.array(events - facts.starts[facts.session[events]], pa.int32())
    stored = findings[is_stored]
    fields = [
        pa.array(NAMES).take(signal),
        *(pa.array(np.ascontiguousarray(stored[name])) for name in FINDING.names or ()),
        pa.Array.from_buffers(pa.binary(RECENT_DAYS), len(stored), [None, pa.py_buffer(earlier[is_stored].tobytes())]),
        _lists(places, np.bincount(item, minlength=len(stored))),
    ]
    return _lists(pa.StructArray.from_arrays(fields, fields=list(SIGNAL)), is_stored.sum(1))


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
        if SIGNALS[number].measure == Measure.TOTAL:
            found = counted.findings[:, number]
            level = np.where(found["usual_count"] > 0, tokens.ABOVE_USUAL, tokens.NEW)
            level[(found["excess"] == 0) & (found["count"] <= found["usual_count"])] = 0
            novelty[rows] = np.maximum(novelty[rows], level[seen.facts.session[rows]])
    return novelty
