"""Says what a suppression covers."""

from conro.sessionizer.actions import Action
from conro.store.alerts.scope import Activity, Scope


def scope_in_words(scope: Scope) -> list[str]:
    if scope.activities is None:
        return ["only the alert that it was made from, whose session has expired"]
    signals = ", ".join(sorted(signal.replace("_", " ") for signal in scope.signals)) or "none"
    return [*(_activity_in_words(activity.at_most()) for activity in scope.activities), f"the signals: {signals}"]


def _activity_in_words(limit: Activity) -> str:
    words = f"{Action[limit.action.upper()].verb} {limit.resource}".strip()
    if limit.destination:
        words += f", to {limit.destination}"
    words += f": up to {limit.events:,} times"
    if limit.amount:
        words += f" and {limit.amount:,} {limit.unit}"
    return words
