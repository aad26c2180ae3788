"""Says what a suppression covers."""

from collections.abc import Callable

from conro.console.desk.events import quantity
from conro.console.desk.structure import site_of
from conro.console.plurals import counted
from conro.sessionizer.actions import WEB, Action
from conro.sessionizer.events import Unit
from conro.store.alerts.scope import Activity, Scope


def scope_in_words(scope: Scope, shows_site: Callable[[str], bool] | None = None) -> list[str]:
    """With `shows_site`, names are masked: the only ones given are the sites that pass that test."""
    if scope.activities is None:
        return ["only the alert that it was made from, whose session has expired"]
    signals = ", ".join(sorted(signal.replace("_", " ") for signal in scope.signals)) or "none"
    limits = [_limit_in_words(activity.at_most(), shows_site) for activity in scope.activities]
    return [*limits, f"the signals: {signals}"]


def _limit_in_words(limit: Activity, shows_site: Callable[[str], bool] | None) -> str:
    action = Action[limit.action.upper()]
    resource = limit.resource
    destination = limit.destination
    if shows_site:
        site = site_of(resource) if action in WEB else ""
        domain = site_of(destination.rpartition("@")[2]) if "@" in destination else ""
        if resource:
            resource = site if site and shows_site(site) else "(one place)"
        if destination:
            destination = f"an address at {domain}" if domain and shows_site(domain) else "(one destination)"
    words = f"{action.verb} {resource}".strip()
    if destination:
        words += f", to {destination}"
    words += f": up to {counted(limit.events, 'time')}"
    if limit.amount:
        words += f" and {quantity(limit.amount, Unit[limit.unit.upper()])}"
    return words
