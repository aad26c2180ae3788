"""Signals of how much a person moves by each route. No event belongs to two of them.

The organisation's state counts these too, so each is set against the person's team as well as their own past.
"""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.events import Unit
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import Facts
from conro.sessionizer.profiles.signals.signal import MB, ROUTINE, Role, Signal
from conro.sessionizer.profiles.tracing import sources_of

TO_CLOUD = "T1567.002 Exfiltration to Cloud Storage"
OVER_WEB = "T1567 Exfiltration Over Web Service"
BY_MAIL = "T1048 Exfiltration Over Alternative Protocol"
OVER_USB = "T1052.001 Exfiltration over USB"
FROM_REPOSITORIES = "T1213 Data from Information Repositories"


def _sent(facts: Facts, action: Action, exposure: Exposure) -> np.ndarray:
    return facts.did(action) & (facts.exposure == exposure.value) & facts.carries_file


def _in_rows(facts: Facts) -> np.ndarray:
    return facts.numbers("unit") == Unit.ROWS.value


def _taken(facts: Facts) -> np.ndarray:
    return facts.in_class(ActionClass.TAKE) & ~facts.did(Action.DOWNLOAD) & ~_in_rows(facts)


def _deleted(facts: Facts) -> np.ndarray:
    """People clear their own disks all the time."""
    return facts.in_class(ActionClass.DESTROY) & facts.on_shared_data


def _is_a_loss(seen: Compared) -> np.ndarray:
    """A cloud drive or a home folder that no colleague uses is the person's own disk, though it lies on a server.

    A file that was copied within the organisation before it was deleted has been moved or archived.
    """
    facts = seen.facts
    is_moved = sources_of(facts, facts.did(Action.FILE_COPY), facts.did(Action.FILE_DELETE)) >= 0
    return ((facts.numbers("colleagues") > 0) | ~seen.has_team) & ~is_moved


FLOWS: list[Signal[Facts]] = [
    Signal(
        "personal_uploads",
        Role.EXIT,
        lambda facts: _sent(facts, Action.UPLOAD, Exposure.PERSONAL),
        ("upload", "uploads"),
        "{what} to {subjects}{who_else}",
        least_count=3,
        least_amount=2 * MB,
        technique=TO_CLOUD,
    ),
    Signal(
        "uploads",
        Role.EXIT,
        lambda facts: _sent(facts, Action.UPLOAD, Exposure.OUTSIDE),
        ("upload", "uploads"),
        "{what} to {subjects}{who_else}",
        least_count=10,
        least_amount=20 * MB,
        technique=OVER_WEB,
        weight=ROUTINE,
    ),
    Signal(
        "personal_mail",
        Role.EXIT,
        lambda facts: _sent(facts, Action.SEND, Exposure.PERSONAL),
        ("e-mail with attachments", "e-mails with attachments"),
        "{what} to {subjects}{who_else}",
        least_count=10,
        least_amount=2 * MB,
        technique=BY_MAIL,
    ),
    Signal(
        "attachments_outside",
        Role.EXIT,
        lambda facts: _sent(facts, Action.SEND, Exposure.OUTSIDE),
        ("e-mail with attachments", "e-mails with attachments"),
        "{what} to {subjects}{who_else}",
        least_count=10,
        least_amount=20 * MB,
        technique=BY_MAIL,
        weight=ROUTINE,
    ),
    Signal(
        "shares_outside",
        Role.EXIT,
        lambda facts: facts.did(Action.SHARE) & (facts.exposure != Exposure.INSIDE.value),
        ("file shared", "files shared"),
        "{what} with {subjects}{who_else}",
        least_count=3,
        technique="T1537 Transfer Data to Cloud Account",
        weight=ROUTINE,
    ),
    Signal(
        "public_links",
        Role.EXIT,
        lambda facts: facts.did(Action.SHARE_LINK),
        ("public link made", "public links made"),
        least_count=3,
        technique=OVER_WEB,
    ),
    Signal(
        "printing",
        Role.EXIT,
        lambda facts: facts.did(Action.PRINT),
        ("print job", "print jobs"),
        least_count=10,
        least_amount=50,
        unit=Unit.PAGES,
        technique="T1052 Exfiltration Over Physical Medium",
    ),
    Signal(
        "files_to_drive",
        Role.EXIT,
        lambda facts: facts.did(Action.COPY_TO_DRIVE),
        ("file copied to a drive", "files copied to a drive"),
        least_count=3,
        least_amount=20 * MB,
        technique=OVER_USB,
        weight=ROUTINE,
        weight_if_new=1.0,
    ),
    Signal(
        "files_from_drive",
        Role.CIRCUMSTANCE,
        lambda facts: facts.did(Action.READ_FROM_DRIVE),
        ("file read from a drive", "files read from a drive"),
        least_count=10,
        weight=ROUTINE,
    ),
    Signal(
        "files_taken",
        Role.GATHERING,
        _taken,
        ("download", "downloads"),
        "{what}{from_subjects}",
        least_count=10,
        least_amount=100 * MB,
        technique=FROM_REPOSITORIES,
        weight=ROUTINE,
    ),
    Signal(
        "records_taken",
        Role.GATHERING,
        lambda facts: facts.in_class(ActionClass.READ, ActionClass.TAKE) & _in_rows(facts),
        ("query or export", "queries or exports"),
        "{what}{from_subjects}",
        least_count=20,
        least_amount=500,
        unit=Unit.ROWS,
        technique=FROM_REPOSITORIES,
        weight=ROUTINE,
    ),
    Signal(
        "downloads",
        Role.GATHERING,
        lambda facts: facts.did(Action.DOWNLOAD) & ~_in_rows(facts),
        ("download", "downloads"),
        "{what}{from_subjects}",
        least_count=10,
        technique=FROM_REPOSITORIES,
        weight=ROUTINE,
    ),
    Signal(
        "reads",
        Role.GATHERING,
        lambda facts: facts.in_class(ActionClass.READ) & facts.on_shared_data & ~_in_rows(facts),
        ("file or record opened", "files or records opened"),
        "{what}{from_subjects}",
        least_count=30,
        technique=FROM_REPOSITORIES,
        weight=ROUTINE,
    ),
    Signal(
        "files_deleted",
        Role.DAMAGE,
        _deleted,
        ("file deleted", "files deleted"),
        "{what}{from_subjects}",
        least_count=10,
        only_if=_is_a_loss,
        technique="T1485 Data Destruction",
    ),
    Signal(
        "grants",
        Role.DAMAGE,
        lambda facts: facts.in_class(ActionClass.GRANT),
        ("change of permissions", "changes of permissions"),
        least_count=2,
        technique="T1098 Account Manipulation",
    ),
]
