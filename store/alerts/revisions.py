"""An alert keeps one id while its session grows or is cut again. Each change to it is a new revision."""

from collections.abc import Iterable, Sequence
from typing import Any

from conro.store.alerts.scope import Scope
from conro.store.files.notes import FORMAT

Finding = dict[str, Any]

#: OCSF's activities of a finding.
CREATE, UPDATE, CLOSE = 1, 2, 3
_ACTIVITY_NAMES = {CREATE: "Create", UPDATE: "Update", CLOSE: "Close"}
_STATUS_NEW, _STATUS_RESOLVED = 1, 4
MERGED, WITHDRAWN = "merged", "withdrawn"


def id_of(finding: Finding) -> str:
    return finding["finding_info"]["uid"]


def revision_of(finding: Finding) -> int:
    return finding["unmapped"].get("revision", 1)


def latest_revisions(findings: Iterable[Finding]) -> dict[str, Finding]:
    """Return each alert's last revision by its id, the alert that began first coming first."""
    latest = {id_of(finding): finding for finding in sorted(findings, key=revision_of)}
    return dict(sorted(latest.items(), key=lambda item: (item[1]["start_time"], item[0])))


def first_revision(finding: Finding, origin: str, added: int = 0, id_: str = "") -> Finding:
    """Make a new alert of a session's finding. Unless another `id_` is given, it takes the session's.

    `added` is when the last late event joined the session, if any did.
    """
    about = {
        "session_id": id_of(finding),
        "first_event": {"time": finding["start_time"], "pc": finding["unmapped"]["pc"]},
        "evidence": {"revision": 1, "added": added},
    }
    return _revision(finding, id_ or id_of(finding), 1, CREATE, about | {"origin": origin})


def revisions_for(finding: Finding, alerts: Sequence[Finding], is_alert: bool, origin: str, now: int) -> list[Finding]:
    """Revise the alerts that a changed session holds, the earliest first. The session inherits the earliest one.

    `finding` describes the session as it is now, and `is_alert` says whether it passes the threshold.
    """
    earlier, *others = alerts
    before, number = earlier["unmapped"], revision_of(earlier) + 1
    has_grown = Scope.of(finding).adds_to(Scope.of(earlier))
    about = {
        "session_id": id_of(finding),
        "first_event": before["first_event"],
        "evidence": {"revision": number, "added": now} if has_grown else before["evidence"],
        "origin": origin,
    }
    # Only late events can undo an alert. Another model's lower score does not.
    is_undone = (
        not is_alert and finding["unmapped"]["model"] == before["model"] and not finding["unmapped"].get("ongoing")
    )
    if is_undone or (not is_alert and "closed_as" in before):
        revised = [_revision(finding, id_of(earlier), number, CLOSE, about | {"closed_as": WITHDRAWN})]
    else:
        revised = [_revision(finding, id_of(earlier), number, UPDATE, about)]
    merging = {"closed_as": MERGED, "merged_into": id_of(earlier), "origin": origin, "ongoing": False}
    for other in others:
        if other["unmapped"].get("merged_into") != id_of(earlier):
            revised.append(_revision(other, id_of(other), revision_of(other) + 1, CLOSE, merging))
    revised[0]["unmapped"]["merged"] = [id_of(other) for other in others]
    return revised


def _revision(finding: Finding, id_: str, number: int, activity: int, about: dict[str, Any]) -> Finding:
    return finding | {
        "activity_id": activity,
        "activity_name": _ACTIVITY_NAMES[activity],
        "type_uid": 100 * finding["class_uid"] + activity,
        "status_id": _STATUS_RESOLVED if activity == CLOSE else _STATUS_NEW,
        "metadata": finding["metadata"] | {"uid": f"{id_}:{number}"},
        "finding_info": finding["finding_info"] | {"uid": id_},
        "unmapped": {"ongoing": False, **finding["unmapped"], "format": FORMAT, "revision": number, **about},
    }
