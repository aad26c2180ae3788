"""Adds to an alert what its reader needs at once: who the person is, and where the case can be opened."""

import time
from copy import deepcopy
from importlib.metadata import version
from urllib.parse import quote

from conro.pipeline.delivery.destination import Notice
from conro.store.alerts.revisions import Finding, first_revision, id_of
from conro.store.state.directory import known_directory
from conro.store.triage.pseudonyms import Pseudonyms
from conro.store.workdir import Workdir

#: The directory is read again when the copy in memory is this old.
DIRECTORY_SECONDS = 60
MOST_CHARACTERS = 200


class Notices:
    def __init__(self, workdir: Workdir, desk_url: str) -> None:
        self._workdir = workdir
        self._desk_url = desk_url
        self._people: dict[str, dict[str, str]] = {}
        self._stale_at = 0.0

    def of(self, finding: Finding) -> Notice:
        if time.monotonic() >= self._stale_at:
            self._people = known_directory(self._workdir).people
            self._stale_at = time.monotonic() + DIRECTORY_SECONDS
        user = finding["unmapped"]["user"]
        pseudonym = f"Person {Pseudonyms(self._workdir).tag(user)}"
        return Notice(_completed(finding, self._people.get(user, {}), self._desk_url), pseudonym)


def trial_notice(desk_url: str) -> Notice:
    """Make an alert about nobody, which says that it is a test."""
    from conro.store.alerts.findings import OCSF_VERSION

    now = int(time.time() * 1000)
    title = "Test alert from conro"
    finding = {
        "class_uid": 2004,
        "class_name": "Detection Finding",
        "category_uid": 2,
        "severity_id": 1,
        "severity": "Informational",
        "time": now,
        "start_time": now,
        "end_time": now,
        "message": title,
        "metadata": {
            "version": OCSF_VERSION,
            "product": {"name": "conro", "vendor_name": "conro", "version": version("conro")},
        },
        "finding_info": {"uid": f"test-{now}", "title": title, "desc": "It checks delivery, and is about nobody."},
        "evidences": [{"user": {"name": "TEST"}}],
        "unmapped": {"user": "TEST", "pc": "", "reasons": [], "test": True},
    }
    return Notice(_completed(first_revision(finding, "test"), {}, desk_url), "nobody (a test)")


def _completed(finding: Finding, person: dict[str, str], desk_url: str) -> Finding:
    finding = deepcopy(finding)
    finding["finding_info"]["src_url"] = f"{desk_url.rstrip('/')}/alerts/{quote(id_of(finding), safe='')}"
    user = finding["evidences"][0]["user"]
    if person.get("name"):
        user["full_name"] = person["name"][:MOST_CHARACTERS]
    if person.get("department"):
        user["groups"] = [{"type": "department", "name": person["department"][:MOST_CHARACTERS]}]
    return finding
