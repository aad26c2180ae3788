"""Why a session scored as it did: the largest parts of its score, in words, with the events behind them."""

import numpy as np
import pyarrow as pa

from conro.encoder.detector import Scorer, activities_for
from conro.encoder.evidence import PARTS, Weights
from conro.encoder.reason import Reason
from conro.sessionizer.amounts import AMOUNTS, contributions
from conro.sessionizer.columns import offsets_of
from conro.sessionizer.departures import SIGNALS
from conro.sessionizer.events import Action
from conro.sessionizer.facts import Facts, Organisation, facts_of, key_of
from conro.sessionizer.profiles import Context
from conro.sessionizer.tokens import Activities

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


def explain(scorer: Scorer, session: pa.Table, organisation: Organisation) -> list[Reason]:
    """The reasons for the score of a table's one session, the weightiest first."""
    context, facts = Context.of(session), facts_of(session, organisation)
    activities = activities_for(scorer.conro.recipe, context)
    reading, falls = _without_each(scorer, activities)
    if not scorer.weights:
        telling = np.argsort(-falls, kind="stable")[: np.clip(np.count_nonzero(falls > 0), 1, MOST_REASONS)]
        return [_activity(scorer, activities, token, falls[token]) for token in telling]
    parts = scorer.weights.parts(context, np.array([reading]))[0]
    reasons: list[Reason] = []
    for k in np.argsort(-parts, kind="stable"):
        if len(reasons) == MOST_REASONS or (reasons and parts[k] < LEAST_SHARE * parts.sum()):
            break
        if PARTS[k] == "carried":
            reasons.append(_carried(scorer.weights, context, parts[k]))
        elif PARTS[k] != "encoder":
            observed, usual, events = _signal(PARTS[k], context, facts)
            reasons.append(Reason(PARTS[k], observed, usual, parts[k], np.flatnonzero(events).tolist()))
        elif (fall := scorer.weights.encoder * falls.max()) >= LEAST_SHARE * parts.sum():
            reasons.append(_activity(scorer, activities, int(falls.argmax()), fall))
    return sorted(reasons, key=lambda reason: -reason.weight)


def _without_each(scorer: Scorer, session: Activities) -> tuple[float, np.ndarray]:
    """The encoder's reading, and how far it falls when each kind of activity is taken away."""
    rests = [session.tokens[session.tokens != token] for token in range(len(session.names))]
    versions = [session.tokens, *(rest if len(rest) else session.tokens for rest in rests)]
    lengths = np.array([len(version) for version in versions])
    readings = scorer.reading(Activities(session.names, np.concatenate(versions), offsets_of(lengths)))
    return readings[0], readings[0] - readings[1:]


def _activity(scorer: Scorer, session: Activities, token: int, fall: float) -> Reason:
    events = np.flatnonzero(session.tokens == token).tolist()
    action, *rest = session.names[token].replace("_", " ").split("+")
    observed = f"{len(events)} × {action}" + (f" ({', '.join(rest)})" if rest else "")
    usual = "like the labelled incidents" if scorer.conro.supervised else "unlike the organisation's usual sessions"
    return Reason("encoder", observed, f"this makes the session {usual}", fall, events)


def _carried(weights: Weights, context: Context, weight: float) -> Reason:
    shares = context.carried[0] * weights.vector
    names = [_NOUNS[SIGNALS[k]][1] for k in np.argsort(-shares, kind="stable")[:3] if shares[k] >= shares.max() / 4]
    return Reason("carried", f"recent sessions were unusual too ({', '.join(names)})", "usually they are not", weight)


def _signal(name: str, context: Context, facts: Facts) -> tuple[str, str, np.ndarray]:
    """What was observed, what is usual, and which events it rests on."""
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
    if name in ("away", "drive_away"):
        return (
            f"used a{'n' * (name == 'away')} {_NOUNS[name][0]}",
            f"did so {before(reached)}",
            (logons if name == "away" else facts.action == Action.CONNECT),
        )
    usual = "no history yet" if not baseline else f"usually {low}" if low == high else f"usually {low} to {high}"
    adds = contributions(facts)[name]
    return f"{observed} {_NOUNS[name][int(observed != 1)]}", usual, adds == adds.max()


def _sites(context: Context, facts: Facts) -> tuple[str, str, np.ndarray]:
    surges, code_of = context.surges(), {key_of(name): code for code, name in enumerate(facts.sites)}
    order = [k for k in np.argsort(-surges, kind="stable") if surges[k] > 0 and context.site_keys[k] in code_of]
    codes = [code_of[context.site_keys[k]] for k in order]
    names = [facts.sites[code].replace("@", "mail to ", 1)[:80] for code in codes[:3]]
    listed = ", ".join(names) + (f" and {len(codes) - 3} more" if len(codes) > 3 else "")
    (recent, baseline), (lately, before) = context.spans[0], context.site_seen[order].max(0, initial=0)
    observed = f"new or newly frequent sites: {listed}, on up to {lately} of the last {recent} working days"
    return observed, f"on {'at most ' * bool(before)}{before} of the {baseline} before", np.isin(facts.site, codes)
