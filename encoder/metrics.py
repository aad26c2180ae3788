"""How well scores and alerts agree with labels. Everything that reports a figure gets it here."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY, HOUR
from conro.sessionizer.labels.matching import Verdict, in_doubt

FALSE_POSITIVE_RATES = (0.001, 0.01)


@dataclass(frozen=True)
class Figures:
    """One group of malicious sessions against all the ordinary ones. A figure is None where it has no meaning."""

    sessions: int
    malicious: int
    average_precision: float | None
    roc_auc: float | None
    recall_at_false_positive_rate: dict[str, float | None]
    true_alerts: int
    false_alerts: int
    false_alerts_per_1000: float | None  # ordinary sessions
    false_alerts_per_1000_days: float | None  # person-days with an ordinary session
    insiders: int
    insiders_caught: int
    median_hours_to_first_alert: float | None


def average_precision(scores: np.ndarray, malicious: np.ndarray, weights: np.ndarray | None = None) -> float:
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(malicious, scores, sample_weight=weights))


def roc_auc(scores: np.ndarray, malicious: np.ndarray) -> float:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(malicious, scores))


def recall_at(scores: np.ndarray, malicious: np.ndarray, rate: float) -> float:
    return float(np.mean(scores[malicious] > np.quantile(scores[~malicious], 1 - rate)))


def decided(margins: np.ndarray, malicious: np.ndarray) -> dict[str, float]:
    """Return the figures of scores that say malicious above 0."""
    called = margins > 0
    recall, false_positives = float(called[malicious].mean()), float(called[~malicious].mean())
    return {
        "f1": float(2 * (called & malicious).sum() / (called.sum() + malicious.sum())),
        "false_positive_rate": false_positives,
        "balanced_accuracy": (recall + 1 - false_positives) / 2,
        "roc_auc": roc_auc(margins, malicious),
    }


def judged(sessions: pa.Table, keep_doubtful: bool = False) -> pa.Table:
    """Return the sessions that count: not the unknown ones nor, unless asked, those in doubt around an incident."""
    return sessions.filter((sessions["verdict"].to_numpy() != Verdict.UNKNOWN) & (keep_doubtful | ~in_doubt(sessions)))


def measure(sessions: pa.Table, scenario: str | None = None) -> Figures:
    """Delays run from `first_act` to `alerted_at`. Without those columns, they run from `start` to `closed`."""
    bad = sessions["verdict"].to_numpy() == Verdict.MALICIOUS
    if scenario is not None:
        kept = ~bad | (sessions["scenario"].to_numpy() == scenario)
        sessions = sessions.filter(kept)
        bad = bad[kept]
    scores = sessions["score"].to_numpy()
    alerts = sessions["alert"].to_numpy()
    users = sessions["user"].filter(bad).to_numpy()
    began = millis(sessions["first_act" if "first_act" in sessions.column_names else "start"])[bad]
    alerted = millis(sessions["alerted_at" if "alerted_at" in sessions.column_names else "closed"])[bad]
    caught = alerts[bad]
    delays = [alerted[caught & (users == user)].min() - began[users == user].min() for user in set(users[caught])]
    ranked = 0 < bad.sum() < len(bad)
    false_alerts = int((alerts & ~bad).sum())
    days = pa.table({"user": sessions["user"], "day": millis(sessions["start"]) // DAY}).filter(~bad)
    person_days = len(days.group_by(days.column_names).aggregate([]))
    return Figures(
        sessions=len(bad),
        malicious=int(bad.sum()),
        average_precision=average_precision(scores, bad) if ranked else None,
        roc_auc=roc_auc(scores, bad) if ranked else None,
        recall_at_false_positive_rate={
            str(rate): recall_at(scores, bad, rate) if ranked else None for rate in FALSE_POSITIVE_RATES
        },
        true_alerts=int(caught.sum()),
        false_alerts=false_alerts,
        false_alerts_per_1000=1000 * false_alerts / int((~bad).sum()) if not bad.all() else None,
        false_alerts_per_1000_days=1000 * false_alerts / person_days if person_days else None,
        insiders=len(set(users)),
        insiders_caught=len(delays),
        median_hours_to_first_alert=float(np.median(delays)) / HOUR if delays else None,
    )


def by_scenario(sessions: pa.Table) -> dict[str, Figures]:
    named = set(sessions["scenario"].filter(sessions["verdict"].to_numpy() == Verdict.MALICIOUS).to_pylist()) - {""}
    return {scenario: measure(sessions, scenario) for scenario in sorted(named)}


def ranks(sessions: pa.Table) -> dict[str, tuple[int, int]]:
    """Rank each insider's highest malicious session among the ordinary sessions, and among their users."""
    bad = sessions["verdict"].to_numpy() == Verdict.MALICIOUS
    highest, people = (sessions.filter(rows).group_by("user").aggregate([("score", "max")]) for rows in (bad, ~bad))
    ordinary, others = sessions["score"].to_numpy()[~bad], people["score_max"].to_numpy()
    return {
        user: (1 + int(np.sum(ordinary >= score)), 1 + int(np.sum(others[people["user"].to_numpy() != user] >= score)))
        for user, score in sorted(zip(highest["user"].to_pylist(), highest["score_max"].to_pylist(), strict=True))
    }


def curves(sessions: pa.Table) -> dict[str, np.ndarray]:
    """Return what lowering the threshold brings, with one point for each distinct score."""
    ranked = sessions.select(["score", "verdict", "user"]).sort_by([("score", "descending")])
    bad, scores = ranked["verdict"].to_numpy() == Verdict.MALICIOUS, ranked["score"].to_numpy()
    first_catches = np.flatnonzero(bad)[np.unique(ranked["user"].filter(bad).to_numpy(), return_index=True)[1]]
    cuts = np.flatnonzero(np.append(np.diff(scores) != 0, True))
    hits = np.cumsum(bad)[cuts]
    return {
        "precision": hits / (cuts + 1),
        "recall": hits / max(bad.sum(), 1),
        "false_alerts_per_1000": 1000 * (cuts + 1 - hits) / max((~bad).sum(), 1),
        "insiders_caught": np.searchsorted(np.sort(first_catches), cuts, "right") / max(len(first_catches), 1),
    }
