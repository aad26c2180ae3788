"""The default score: a sum of named parts, each of which is a reason that can be told."""

from dataclasses import dataclass, field, replace

import numpy as np

from conro.encoder.scoring.tails import evidence, fit_tail
from conro.sessionizer.profiles.baseline import MATURE_DAYS
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.profile import RECENT_DAYS
from conro.sessionizer.profiles.signals import NAMES, SIGNALS
from conro.sessionizer.profiles.signals.signal import Role

#: These can only grow while a session is open.
PARTS = (*NAMES, "carried", "leaving")
#: A circumstance harms nothing by itself, so its evidence approaches this and never passes it.
MOST_FROM_CIRCUMSTANCE = 2.0
#: Signals of one role mostly describe the same act. Each counts this share of what the next stronger one does.
OVERLAP = 0.25
#: Evidence counts half after this many working days.
HALF_LIFE_DAYS = 7
#: Earlier evidence of a signal that the session does not show counts this share.
OTHER_SIGNAL_SHARE = 0.5
#: Most days show a little evidence of something. Only what an earlier day has beyond this much is carried.
EVERYDAY_EVIDENCE = 1.0
#: The carried part grows with the logarithm of the earlier evidence, in units of this.
CARRIED_UNIT = 3.0
#: Earlier days add at most this, plus a multiple of the session's own evidence. An ordinary session is thus no echo.
CARRIED_BASE, CARRIED_GAIN = 2.0, 4.0
#: A leaver's evidence, other than circumstances, counts this much more. That lowers their threshold by a fifth.
LEAVER_SHARE = 0.25
_OF_ROLE = {role: np.array([signal.role == role for signal in SIGNALS]) for role in Role}


@dataclass(frozen=True)
class Weights:
    signals: dict[str, float] = field(default_factory=dict)  # Each multiplies a signal's evidence. The default is 1.
    carried: float = 3.0
    encoder: float = 1.0
    tails: dict[str, list[float]] = field(default_factory=dict)  # by signal; see tails.py

    def fitted(self, ordinary: Context) -> "Weights":
        """Return the weights with tails that are measured on these sessions, or on those with a mature baseline."""
        is_mature = ordinary.baseline_days >= min(MATURE_DAYS, np.median(ordinary.baseline_days))
        excess = ordinary.matrix("excess")[is_mature]
        return replace(self, tails={name: fit_tail(excess[:, number]) for number, name in enumerate(NAMES)})

    def parts(self, context: Context, shares: np.ndarray | float = 1.0) -> np.ndarray:
        """Return [session, part]. `shares` says how much of each item's evidence counts."""
        own = context.spread(self._evidence(context, context.items.field("excess").to_numpy()) * shares).astype(float)
        for of_role in _OF_ROLE.values():
            several = np.flatnonzero(np.count_nonzero(own[:, of_role], axis=1) > 1)
            cells = np.ix_(several, of_role)
            own[cells] *= OVERLAP ** np.argsort(np.argsort(-own[cells], axis=1, kind="stable"), axis=1)
        before = np.bincount(context.session, self.earlier_evidence(context), len(context))
        carried = np.minimum(self.carried * np.log1p(before / CARRIED_UNIT), CARRIED_BASE + CARRIED_GAIN * own.sum(1))
        leaving = LEAVER_SHARE * context.leaving * of_acts(own)
        return np.column_stack([own, carried, leaving])

    def earlier_evidence(self, context: Context) -> np.ndarray:
        """Return, for each of the context's items, the faded evidence of that signal on the recent days."""
        telling = np.maximum(self._evidence(context, context.earlier) - EVERYDAY_EVIDENCE, 0)
        faded = telling @ 0.5 ** (np.arange(RECENT_DAYS) / HALF_LIFE_DAYS)
        return np.where(context.items.field("excess").to_numpy() > 0, faded, OTHER_SIGNAL_SHARE * faded)

    def _evidence(self, context: Context, excess: np.ndarray) -> np.ndarray:
        """`excess` has a value, or a row of them, for each of the context's items."""
        found = np.zeros(excess.shape)
        cells = np.nonzero(excess)
        values = excess[cells].astype(float)
        numbers = context.signal[cells[0]]
        is_new = context.items.field("usual_count").to_numpy()[cells[0]] == 0
        for number in np.unique(numbers):
            signal = SIGNALS[number]
            weight = np.where(is_new[numbers == number], signal.weight_if_new or signal.weight, signal.weight)
            its = weight * evidence(self.tails.get(signal.name), values[numbers == number])
            if signal.role == Role.CIRCUMSTANCE:
                its = MOST_FROM_CIRCUMSTANCE * np.tanh(its / MOST_FROM_CIRCUMSTANCE)
            values[numbers == number] = self.signals.get(signal.name, 1.0) * its
        found[cells] = values
        return found


def of_acts(parts: np.ndarray) -> np.ndarray:
    """Return the sum of each session's signals other than circumstances, of which `parts` begins with a column each."""
    return parts[:, np.flatnonzero(~_OF_ROLE[Role.CIRCUMSTANCE])].sum(1)
