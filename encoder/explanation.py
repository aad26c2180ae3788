"""Why a session scored as it did: the largest parts of its score, in words, with the events behind them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from conro.encoder.detector import Scorer, activities_for
from conro.encoder.evidence import PARTS, Weights
from conro.encoder.reason import Reason
from conro.sessionizer.actions import Action
from conro.sessionizer.amounts import AMOUNTS, contributions
from conro.sessionizer.columns import offsets_of
from conro.sessionizer.context import Context
from conro.sessionizer.departures import SIGNALS
from conro.sessionizer.facts import Facts, Organisation, facts_of, key_of
from conro.sessionizer.tokens import JOIN, Activities

MOST_REASONS = 5
#: A smaller share of the score is not worth an analyst's reading.
LEAST_SHARE = 0.04
_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from 1 January 1970

#: For each signal, what one and several of it are called.
_NOUNS = {
    "new_sites": ("new site", "new sites"),
    "odd_hour": ("odd hour", "odd hours"),
    "odd_weekday": ("odd day", "odd days"),
    "away": ("unfamiliar host", "unfamiliar hosts"),
    "drive_away": ("drive on an unfamiliar host", "drives on unfamiliar hosts"),
    "drive_connections": ("drive connection", "drive connections"),
    "files_to_drive": ("file copied to a drive", "files copied to a drive"),
    "files_from_drive": ("file read from a drive", "files read from a drive"),
    "programs_to_drive": ("program copied to a drive", "programs copied to a drive"),
    "files_deleted": ("file deleted", "files deleted"),
    "uploads": ("upload", "uploads"),
    "downloads": ("download", "downloads"),
    "attachments_outside": ("e-mail with attachments to another domain", "e-mails with attachments to other domains"),
    "recipients": ("recipient on one e-mail", "recipients on one e-mail"),
}


def explain(scorer: Scorer, sessions: pa.Table, organisation: Organisation) -> list[list[Reason]]:
    """The reasons for each session's score, the weightiest first."""
    context, facts = Context.of(sessions), facts_of(sessions, organisation)
    readings, telling = _telling_activities(scorer, activities_for(scorer.conro.recipe, context))
    if not (weights := scorer.weights):
        return [[next(its), *islice((one for one in its if one.weight > 0), MOST_REASONS - 1)] for its in telling]
    explained, adds = [], contributions(facts)
    for row, parts in enumerate(weights.parts(context, readings)):
        least, its_context, its_facts = LEAST_SHARE * parts.sum(), context.only(row), facts.only(row)
        span = slice(*facts.bounds[row : row + 2])
        most_telling = next(telling[row])
        reasons = [replace(most_telling, weight=weights.encoder * most_telling.weight)]
        for name, part in zip(PARTS, parts.tolist(), strict=True):
            if part > least and name == "carried":
                reasons.append(_carried(weights, its_context, part))
            elif part > least and name != "encoder":
                its_adds = adds[name][span] if name in adds else None
                observed, usual, events = _signal(name, its_context, its_facts, its_adds)
                reasons.append(Reason(name, observed, usual, part, events.nonzero()[0].tolist()))
        first, *rest = sorted(reasons, key=lambda reason: -reason.weight)
        explained.append([first, *(reason for reason in rest if reason.weight > least)][:MOST_REASONS])
    return explained


def _telling_activities(scorer: Scorer, sessions: Activities) -> tuple[np.ndarray, list[Iterator[Reason]]]:
    """The encoder's readings; and each session's kinds of activity, by how far its reading falls without them."""
    whole = np.split(sessions.tokens, sessions.bounds[1:-1])
    kinds = [sorted(set(tokens.tolist())) for tokens in whole]
    versions = whole + [
        tokens[tokens != token] if len(its) > 1 else tokens
        for tokens, its in zip(whole, kinds, strict=True)
        for token in its
    ]
    bounds = offsets_of(np.array([len(version) for version in versions]))
    readings = scorer.reading(Activities(sessions.names, np.concatenate(versions), bounds))
    firsts = len(whole) + offsets_of(np.array([len(its) for its in kinds]))
    usual = "like the labelled incidents" if scorer.conro.supervised else "unlike the organisation's usual sessions"

    def telling(row: int) -> Iterator[Reason]:
        falls = readings[row] - readings[firsts[row] : firsts[row + 1]]
        for k in np.argsort(-falls, kind="stable"):
            action, *rest = sessions.names[kinds[row][k]].replace("_", " ").split(JOIN)
            events = (whole[row] == kinds[row][k]).nonzero()[0].tolist()
            observed = f"{len(events)} × {action}" + (f" ({', '.join(rest)})" if rest else "")
            yield Reason("encoder", observed, f"this makes the session {usual}", falls[k], events)

    return readings[: len(whole)], list(map(telling, range(len(whole))))


def _carried(weights: Weights, context: Context, weight: float) -> Reason:
    shares = context.carried[0] * weights.vector
    least = shares.max() / 4
    names = [_NOUNS[SIGNALS[k]][1] for k in np.argsort(-shares, kind="stable")[:3] if shares[k] >= least]
    return Reason("carried", f"recent sessions were unusual too ({', '.join(names)})", "usually they are not", weight)


def _signal(name: str, context: Context, facts: Facts, adds: np.ndarray | None) -> tuple[str, str, np.ndarray]:
    """What was observed, what is usual, and which events it rests on. `adds` is each one's share of an amount."""
    (hour, days_at_hour, on_weekday), baseline = context.times[0], context.spans[0, 1]
    logons = np.arange(len(facts.action)) == 0

    def before(days: int) -> str:
        return f"on {days} of {baseline} earlier working days"

    if name == "new_sites":
        return _sites(context, facts)
    if name == "odd_hour":
        return (
            f"active between {hour:02}:00 and {hour:02}:59",
            f"near that hour {before(days_at_hour)}",
            facts.hour == hour,
        )
    if name == "odd_weekday":
        weekday = _WEEKDAYS[facts.day[0] % 7]
        return f"at work on a {weekday}", f"{on_weekday} of {baseline} earlier working days were {weekday}s", logons
    observed, reached, low, high = context.amounts[0, AMOUNTS.index(name)]
    if adds is None:  # away, or a drive while away
        return (
            f"used a{'n' * (name == 'away')} {_NOUNS[name][0]}",
            f"did so {before(reached)}",
            (logons if name == "away" else facts.action == Action.CONNECT),
        )
    usual = "no history yet" if not baseline else f"usually {low}" if low == high else f"usually {low} to {high}"
    return f"{observed} {_NOUNS[name][int(observed != 1)]}", usual, adds == adds.max()


def _sites(context: Context, facts: Facts) -> tuple[str, str, np.ndarray]:
    surges, keys = context.surges(), context.site_keys.tolist()
    code_of = {key_of(facts.sites[code]): code for code in set(facts.site.tolist()) - {-1}}
    order = [k for k in np.argsort(-surges, kind="stable")[: np.sum(surges > 0)].tolist() if keys[k] in code_of]
    codes = [code_of[keys[k]] for k in order]
    names = [facts.sites[code].replace("@", "mail to ", 1)[:80] for code in codes[:3]]
    listed = ", ".join(names) + (f" and {len(codes) - 3} more" if len(codes) > 3 else "")
    (recent, baseline), (lately, before) = context.spans[0], context.site_seen[order].max(0, initial=0)
    observed = f"new or newly frequent sites: {listed}, on up to {lately} of the last {recent} working days"
    is_new = np.zeros(len(facts.sites) + 1, bool)
    is_new[codes] = True
    return observed, f"on {'at most ' * bool(before)}{before} of the {baseline} before", is_new[facts.site]
