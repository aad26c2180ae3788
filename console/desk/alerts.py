"""Every alert of a workdir with all its revisions, in memory. It follows a running stream."""

import threading
from collections import defaultdict

from conro.console.desk.errors import NotFound
from conro.sessionizer.errors import InputError
from conro.store.alerts.following import SHORTEST_ID, alert_changes
from conro.store.alerts.revisions import Finding, id_of, latest_revisions, revision_of
from conro.store.files.locations import Location
from conro.store.workdir import Workdir


class Alerts:
    """Threads may read it while it is refreshed."""

    def __init__(self, workdir: Workdir) -> None:
        self._files = alert_changes(workdir)
        self._refreshing = threading.Lock()
        self._findings_of_file: dict[Location, list[Finding]] = {}
        self.revisions: dict[str, list[Finding]] = {}  # by the alert's id, the earliest first
        self.latest: dict[str, Finding] = {}  # each alert's last revision by its id
        self.version = 0  # It grows whenever an alert changes.
        self.refresh()

    def refresh(self) -> None:
        with self._refreshing:
            changed = self._files.look()
            if not changed:
                return
            self._findings_of_file |= {path: findings or [] for path, findings in changed.items()}
            findings = [finding for its in self._findings_of_file.values() for finding in its]
            revisions = defaultdict(list)
            for finding in sorted(findings, key=revision_of):
                revisions[id_of(finding)].append(finding)
            self.revisions = dict(revisions)
            self.latest = latest_revisions(findings)
            self.version += 1

    def starting_with(self, text: str) -> list[str]:
        """Return the ids that begin with the text, if it is long enough to be the start of one."""
        text = text.strip().lower()
        if text in self.latest:
            return [text]
        return [id_ for id_ in self.latest if id_.startswith(text)] if len(text) >= SHORTEST_ID else []

    def resolve(self, start_of_id: str) -> str:
        """Return the id of the one alert that begins so or, if that was merged, of the alert that holds it now."""
        if not self.starting_with(start_of_id):
            self.refresh()  # A notification's link can be followed before the next look.
        ids = self.starting_with(start_of_id)
        if not ids:
            raise NotFound(f"there is no such alert; an address needs {SHORTEST_ID} or more characters of its id")
        if len(ids) > 1:
            raise InputError(f"{len(ids)} alerts have an id that starts so; give more of it")
        alert_id = ids[0]
        while (holder := self.latest[alert_id]["unmapped"].get("merged_into")) in self.latest:
            alert_id = holder
        return alert_id
