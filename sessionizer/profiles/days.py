"""A person's day as a row of bytes, one for each feature. ReportIT draws its images from these."""

import numpy as np

from conro.sessionizer.actions import WEB, Action
from conro.sessionizer.profiles.compared import SessionFacts
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import is_weekend
from conro.sessionizer.profiles.signals import NAMES

DAYS = 3
_HOURS = {"night": range(6), "morning": range(6, 8), "office_hours": range(8, 19), "evening": range(19, 24)}
#: A day's marks have a bit for each hour with an event, and then one for each of these.
_FLAGS = {"weekend": 24, "web": 25, "mail": 26, "mail_outside": 27}
_MASKS = {band: sum(1 << hour for hour in hours) for band, hours in _HOURS.items()} | {
    flag: 1 << bit for flag, bit in _FLAGS.items()
}
#: How much was browsed or mailed is left out, since in CERT's data it gives the label away.
FEATURES = (*(f"unusual_{name}" for name in NAMES), *(f"lately_{name}" for name in NAMES), *NAMES, *_MASKS)


def marks_of(facts: SessionFacts) -> np.ndarray:
    """Return the marks that each session adds to its day."""
    marks = np.int32(1) << facts.hour
    marks[facts.did(*WEB)] |= _MASKS["web"]
    marks[facts.did(Action.SEND)] |= _MASKS["mail"]
    marks[facts.did(Action.SEND) & (facts.exposure != Exposure.INSIDE)] |= _MASKS["mail_outside"]
    marks[facts.starts[is_weekend(facts.day[facts.starts])]] |= _MASKS["weekend"]
    return np.bitwise_or.reduceat(marks, facts.starts)


def features_of(excess: np.ndarray, lately: np.ndarray, counts: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Return [session, feature] from three arrays of [session, signal]. Anything at all makes a feature 1 or more."""
    flags = marks[:, None] & np.array(list(_MASKS.values())) > 0
    shares = np.column_stack([excess / 4, np.sqrt(lately / 2), np.log1p(counts) / 4, flags])
    return np.ceil(np.minimum(shares, 1) * 255).astype(np.uint8)
