"""The amounts by which a session is compared with its user's past. Each is a way for data to leave, or harm to come."""

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.profiles.facts import FILE_TYPES, Facts

#: Profiles hold these by position, so a new one goes last. The first two follow from the profile itself.
AMOUNTS = (
    "away",
    "drive_away",
    "drive_connections",
    "files_to_drive",
    "files_from_drive",
    "programs_to_drive",
    "files_deleted",
    "uploads",
    "downloads",
    "attachments_outside",
    "recipients",
)
_PROGRAM = list(FILE_TYPES).index("program") + 1


def contributions(facts: Facts) -> dict[str, np.ndarray]:
    """How much each event adds to each amount that can be counted from the events alone."""
    return {
        "drive_connections": facts.action == Action.CONNECT,
        "files_to_drive": facts.action == Action.COPY_TO_DRIVE,
        "files_from_drive": facts.action == Action.READ_FROM_DRIVE,
        "programs_to_drive": (facts.action == Action.COPY_TO_DRIVE) & (facts.file_type == _PROGRAM),
        "files_deleted": facts.action == Action.FILE_DELETE,
        "uploads": facts.action == Action.UPLOAD,
        "downloads": facts.action == Action.DOWNLOAD,
        "attachments_outside": facts.mailed_outside & facts.attached,
        "recipients": facts.recipients,
    }


def totals(facts: Facts) -> np.ndarray:
    """[session, amount], with `away` unset and `drive_away` set wherever a drive was connected."""
    counted = {
        name: (np.maximum if name == "recipients" else np.add).reduceat(adds, facts.bounds[:-1], dtype=np.int32)
        for name, adds in contributions(facts).items()
    }
    counted["drive_away"] = counted["drive_connections"] > 0
    counted["away"] = np.zeros_like(counted["drive_away"])
    return np.column_stack([counted[name] for name in AMOUNTS])
