"""Known, harmless causes of alerts. A suppressed alert is stored and counted, but not published or queued."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir

MOST_DAYS = 366
_FOLDER = "desk/suppressions"
#: These follow from the other reasons.
_DERIVED = {"carried", "encoder"}


@dataclass(frozen=True)
class Suppression:
    """It covers one person's alerts on one host that give no reason beyond `signals`, so it hides nothing new."""

    id: str
    user: str
    pc: str
    signals: Sequence[str]
    until: int  # by the alert's own time, so that the page and the topic agree
    why: str
    by: str
    at: int
    lifted: bool = False

    def covers(self, finding: dict[str, Any]) -> bool:
        about = finding["unmapped"]
        is_there = (about["user"], about["pc"]) == (self.user, self.pc) and finding["time"] <= self.until
        return is_there and _signals(finding) <= set(self.signals)


def suppress_like(workdir: Workdir, finding: dict[str, Any], until: int, why: str, by: str) -> Suppression:
    if not why.strip():
        raise InputError("a suppression needs a reason")
    if not finding["time"] <= until <= now() + MOST_DAYS * 86_400_000:
        raise InputError(f"a suppression must end after its alert, and within {MOST_DAYS} days from now")
    user, at = finding["unmapped"]["user"], now()
    id_ = blake2b(f"{finding['finding_info']['uid']} {at}".encode(), digest_size=4).hexdigest()
    made = Suppression(id_, user, finding["unmapped"]["pc"], sorted(_signals(finding)), until, why, by, at)
    audit(workdir, Act(at, by, "suppression", user, f"{id_}: {why}"))
    add_entry(workdir / _FOLDER, at, made)
    return made


def lift(workdir: Workdir, id_: str, by: str) -> None:
    if not (found := [one for one in suppressions(workdir) if one.id == id_]):
        raise InputError(f'no suppression has the id "{id_}"')
    audit(workdir, Act(at := now(), by, "suppression lifted", found[0].user, id_))
    add_entry(workdir / _FOLDER, at, replace(found[0], lifted=True, by=by, at=at), tie="1")


def suppressions(workdir: Workdir) -> list[Suppression]:
    """All that have not been lifted. One that has expired still covers the alerts of its time."""
    return [one for one in {one.id: one for one in entries(workdir / _FOLDER, Suppression)}.values() if not one.lifted]


def suppressing(rules: Iterable[Suppression], finding: dict[str, Any]) -> Suppression | None:
    return next((rule for rule in rules if rule.covers(finding)), None)


def _signals(finding: dict[str, Any]) -> set[str]:
    return {reason["signal"] for reason in finding["unmapped"]["reasons"]} - _DERIVED
