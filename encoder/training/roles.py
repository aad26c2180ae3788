"""Which sessions a fit uses for what."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from conro.encoder.conro.recipe import Recipe
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.encoder.training.threshold import FEWEST_NORMAL, likely_incidents
from conro.sessionizer.errors import InputError
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.context import Context


@dataclass(frozen=True)
class Roles:
    """Each field holds places in the table of sessions."""

    fitted: np.ndarray  # the normal sessions that the encoder learns from
    held_out: np.ndarray  # the other normal ones
    open_alerts: np.ndarray  # An alert with no verdict yet is never fitted as normal.
    false_alerts: np.ndarray  # the normal sessions that alerted and were called benign
    suspects: np.ndarray  # the unlabelled sessions around likely incidents
    malicious: np.ndarray
    fitted_without_verdicts: np.ndarray  # what `fitted` would be if nobody had called any session benign or malicious

    @classmethod
    def of(cls, sessions: pa.Table, withheld: np.ndarray, recipe: Recipe, budget: float, seed: int) -> "Roles":
        roles = cls._drawn(sessions, withheld, recipe, budget, seed)
        verdicts = sessions["verdict"].to_numpy()
        is_judged = np.isin(verdicts, (Verdict.BENIGN, Verdict.MALICIOUS))
        if not recipe.with_profiles or not is_judged.any():
            return roles
        # The default encoder is first trained with no verdicts, and the held-out sessions must be new to it.
        no_verdicts = np.where(is_judged, Verdict.UNLABELLED, verdicts)
        unjudged = sessions.drop_columns("verdict").append_column("verdict", [no_verdicts])
        first = cls._drawn(unjudged, withheld, recipe, budget, seed).fitted
        return replace(
            roles,
            fitted=np.intersect1d(roles.normal, first),
            held_out=np.setdiff1d(roles.normal, first),
            fitted_without_verdicts=first,
        )

    @classmethod
    def _drawn(cls, sessions: pa.Table, withheld: np.ndarray, recipe: Recipe, budget: float, seed: int) -> "Roles":
        verdicts = sessions["verdict"].to_numpy()
        is_normal = np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions) & ~withheld
        is_normal &= ~are_host_users(sessions["user"])  # A host's own traffic would dilute the budget.
        alerts = sessions["alert"].to_numpy() if "alert" in sessions.column_names else np.zeros(len(sessions), bool)
        is_open = (verdicts == Verdict.UNLABELLED) & alerts
        if (count := np.sum(is_normal & ~is_open)) < FEWEST_NORMAL:
            raise InputError(
                f"too little to train on: {count} normal sessions, and at least {FEWEST_NORMAL} are needed"
            )
        suspects = np.zeros(0, int)
        if recipe.with_profiles:
            suspects = np.flatnonzero(is_normal)[likely_incidents(sessions.filter(is_normal), budget)]
        if count - len(suspects) < FEWEST_NORMAL:
            suspects = suspects[:0]
        is_normal[suspects] = False
        normal = np.random.default_rng(seed).permutation(np.flatnonzero(is_normal & ~is_open))
        share = min(recipe.most_normal, int(len(normal) * (1 - recipe.held_out)))
        return cls(
            fitted=normal[:share],
            held_out=normal[share:],
            open_alerts=np.flatnonzero(is_normal & is_open),
            false_alerts=normal[alerts[normal]],
            suspects=suspects,
            malicious=np.flatnonzero((verdicts == Verdict.MALICIOUS) & ~withheld),
            fitted_without_verdicts=normal[:share],
        )

    @property
    def normal(self) -> np.ndarray:
        return np.append(self.fitted, self.held_out)

    def for_threshold(self, sessions: pa.Table, scorer: Scorer | PaperScorer, budget: float) -> pa.Table:
        """Return the normal sessions that did not alert, and the mildest of those that did.

        The budget says that a few alerts are false. Without them, each refit would lower the threshold. The paper's
        score is its encoder's alone, so there only the held-out sessions are a fair sample.
        """
        alerts = np.append(self.open_alerts, self.false_alerts)
        mildest_first = alerts[np.argsort(scorer.scores(Context.of(sessions.take(alerts))))]
        normal = self.held_out if isinstance(scorer, PaperScorer) else self.normal
        quiet = normal[~np.isin(normal, self.false_alerts)]
        return sessions.take(np.append(quiet, mildest_first[: round(budget * len(quiet))]))
