"""Converts the parts of a model of the first stored format."""

from dataclasses import asdict
from math import log
from typing import Any

from conro.encoder.scoring.lessons import Lessons
from conro.encoder.scoring.weights import Weights

#: A score with no fitted tails runs lower than others. An alert takes this much for each nat of the budget's rarity.
UNFITTED_EVIDENCE = 0.9

_AMOUNTS = (
    *("away", "drive_away", "drive_connections", "files_to_drive", "files_from_drive", "programs_to_drive"),
    *("files_deleted", "uploads", "downloads", "attachments_outside", "recipients"),
)
_SIGNALS = ("new_sites", "odd_hour", "odd_weekday", *_AMOUNTS)
#: These are the features that ReportIT was fitted on, in their order.
FEATURES = (
    *(f"unusual_{name}" for name in _SIGNALS),
    *(f"lately_{name}" for name in _SIGNALS),
    *_AMOUNTS,
    *("night", "morning", "office_hours", "evening", "weekend", "web", "mail", "mail_outside", "new_sites"),
)


def converted(about: dict[str, Any]) -> dict[str, Any]:
    """Return what a bundle says of its model, as today's format has it.

    The paper preset's model stays as it is. The default's encoder and weights belonged to another score, so they go
    until the next fit, and its threshold is at least that of a score with no tails.
    """
    about = dict(about)
    if about["weights"]:
        about |= {"weights": asdict(Weights()), "lessons": asdict(Lessons()), "activities": None}
        about["training"] = about["training"] | {"normal": 0}  # Nothing is left of what it learnt from them.
        raised = max(-UNFITTED_EVIDENCE * log(about["training"]["budget"]) - about["threshold"], 0)
        about["threshold"] += raised
        about["calibration"] = about["calibration"] | {"scores": [s + raised for s in about["calibration"]["scores"]]}
    if about.get("reportit"):
        about["reportit"] = about["reportit"] | {"features": FEATURES}
    return about
