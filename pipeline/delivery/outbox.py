"""The revisions that one destination is still owed, worked out from the alert files and its receipts."""

from collections import Counter
from typing import NamedTuple

from conro.pipeline.delivery.destination import Destination
from conro.store.alerts.deliveries import Receipts
from conro.store.alerts.following import alert_changes
from conro.store.alerts.revisions import Finding, id_of, revision_of
from conro.store.files.locations import Location
from conro.store.workdir import Workdir


class Owed(NamedTuple):
    file: Location
    finding: Finding


class Outbox:
    """Nothing is queued on disk: a revision is owed for as long as the receipts do not cover it."""

    def __init__(self, workdir: Workdir, destination: Destination, history: bool = False) -> None:
        """With `history`, the alerts of backfills and those that were passed over before are owed too."""
        self._workdir = workdir
        self._destination = destination
        self._history = history
        self._files = alert_changes(workdir)
        self._unexamined: dict[Location, list[Finding] | None] = {}
        self._receipts: dict[Location, Receipts] = {}
        self._unsaved: set[Location] = set()
        self._owed: dict[Location, list[Finding]] = {}
        self.failures: Counter[str] = Counter()  # Failed attempts, by alert id.

    def look(self) -> None:
        """Take in the alert files that have changed."""
        self._unexamined |= self._files.look()
        for file, findings in list(self._unexamined.items()):
            self._examine(file, findings or [])
            del self._unexamined[file]

    def owed(self) -> list[Owed]:
        """List the oldest first, but an alert that has failed after the others, so that it cannot block them."""
        owed = [Owed(file, finding) for file, findings in self._owed.items() for finding in findings]

        def order(each: Owed) -> tuple[int, int, str, int]:
            id_ = id_of(each.finding)
            return self.failures[id_], each.finding["unmapped"]["first_event"]["time"], id_, revision_of(each.finding)

        return sorted(owed, key=order)

    def settle(self, owed: Owed, was_sent: bool) -> None:
        """Note that a revision was sent, or passed over."""
        receipts = self._receipts[owed.file]
        (receipts.sent if was_sent else receipts.passed)[id_of(owed.finding)] = revision_of(owed.finding)
        self._owed[owed.file].remove(owed.finding)
        self._unsaved.add(owed.file)
        self.failures.pop(id_of(owed.finding), None)

    def save(self) -> None:
        for file in list(self._unsaved):
            self._receipts[file].write(self._workdir, self._destination.name, file)
            self._unsaved.remove(file)

    def _examine(self, file: Location, findings: list[Finding]) -> None:
        stored = self._receipts.get(file) or Receipts.read(self._workdir, self._destination.name, file)
        receipts = self._receipts[file] = stored.of_only({id_of(finding) for finding in findings})
        if receipts != stored:
            self._unsaved.add(file)
        self._owed[file] = []
        announced: dict[str, int] = {}  # The highest severity so far of each alert that the destination hears of.
        for finding in sorted(findings, key=revision_of):
            id_ = id_of(finding)
            dealt_with = max(receipts.sent.get(id_, 0), 0 if self._history else receipts.passed.get(id_, 0))
            is_new = revision_of(finding) > dealt_with
            is_owed = is_new and self._is_wanted(finding, announced.get(id_))
            if is_owed:
                self._owed[file].append(finding)
            if is_owed or revision_of(finding) <= receipts.sent.get(id_, 0):
                announced[id_] = max(announced.get(id_, 0), finding["severity_id"])
            elif is_new and id_ not in announced:
                # Without this receipt, a later change of settings would bring up every old alert.
                receipts.passed[id_] = revision_of(finding)
                self._unsaved.add(file)

    def _is_wanted(self, finding: Finding, announced_severity: int | None) -> bool:
        """A system that has heard of an alert gets all its revisions. People get only those that call for action."""
        about = finding["unmapped"]
        if about["origin"] != "stream" and not (self._history or self._destination.backfill):
            return False
        if announced_severity is None:
            return finding["severity_id"] >= self._destination.least_severity and "closed_as" not in about
        if self._destination.kind != "apprise" or "closed_as" in about:
            return True
        has_new_evidence = about["evidence"]["revision"] == revision_of(finding)
        return has_new_evidence and finding["severity_id"] > announced_severity
