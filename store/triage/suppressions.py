"""Known, harmless causes of alerts. A suppressed alert is stored and counted, but neither published nor queued."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.alerts.revisions import Finding, id_of
from conro.store.alerts.scope import Scope
from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir

MOST_DAYS = 366
SUPPRESSIONS = "desk/suppressions"
_DAY = 86_400_000


@dataclass(frozen=True)
class Suppression:
    """It covers one person's alerts on one host that stay within the scope of the alert that it was made from."""

    id: str
    user: str
    pc: str
    signals: Sequence[str]
    until: int  # It goes by the alert's own time, so that the page and the topic agree.
    why: str
    by: str
    at: int
    lifted: bool = False
    activities: list[dict[str, Any]] | None = field(default=None, hash=False)
    # The alert that it was made from, and that alert's span:
    alert: str = ""
    start: int = 0
    end: int = 0

    @cached_property
    def scope(self) -> Scope:
        return Scope.stored(self.signals, self.activities)

    def covers(self, finding: Finding) -> bool:
        about = finding["unmapped"]
        if (about["user"], about["pc"]) != (self.user, self.pc) or finding["time"] > self.until:
            return False
        if self.activities is None and about.get("activities") is None:
            return id_of(finding) == self.alert
        return self.scope.covers(Scope.of(finding))


def suppression_id(alert_id: str, at: int) -> str:
    return blake2b(f"{alert_id} {at}".encode(), digest_size=4).hexdigest()


def made_from(finding: Finding, until: int, why: str, by: str, at: int) -> Suppression:
    """Return the suppression of alerts like this one, without storing it."""
    about = finding["unmapped"]
    signals = sorted(Scope.of(finding).signals)
    rule = Suppression(suppression_id(id_of(finding), at), about["user"], about["pc"], signals, until, why, by, at)
    span = {"start": finding["start_time"], "end": finding["end_time"]}
    return replace(rule, activities=about.get("activities"), alert=id_of(finding), **span)


def propose(finding: Finding, until: int, why: str, by: str) -> Suppression:
    """Check what an analyst asks for, and return the suppression so that its scope can be shown."""
    if not why.strip():
        raise InputError("a suppression needs a reason")
    if not finding["time"] <= until <= now() + MOST_DAYS * _DAY:
        raise InputError(f"a suppression must end after its alert, and within {MOST_DAYS} days from now")
    if Scope.of(finding).activities is None:
        raise InputError("this alert's activities are too many to list, or have expired, so they cannot be suppressed")
    return made_from(finding, until, why, by, now())


def add_suppression(workdir: Workdir, rule: Suppression) -> None:
    audit(workdir, Act(rule.at, rule.by, "suppression", rule.user, f"{rule.id}: {rule.why}"))
    add_entry(workdir / SUPPRESSIONS, rule.at, rule)


def lift(workdir: Workdir, id_: str, by: str) -> None:
    rule = next((rule for rule in suppressions(workdir) if rule.id == id_), None)
    if rule is None:
        raise InputError(f'no suppression has the id "{id_}"')
    at = now()
    audit(workdir, Act(at, by, "suppression lifted", rule.user, id_))
    add_entry(workdir / SUPPRESSIONS, at, replace(rule, lifted=True, by=by, at=at), tie="2")


def suppressions(workdir: Workdir) -> list[Suppression]:
    """Return all that have not been lifted. One that has expired still covers the alerts of its time."""
    latest = {rule.id: rule for rule in entries(workdir / SUPPRESSIONS, Suppression)}
    return [rule for rule in latest.values() if not rule.lifted]
