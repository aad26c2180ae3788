"""The directory as the workdir last saw it, so that a stream and the triage page need not be given it again."""

from dataclasses import asdict

from conro.sessionizer.identity.directory import Directory
from conro.store.files.notes import read_note, write_note
from conro.store.workdir import Workdir

DIRECTORY = "state/directory.json"


def known_directory(workdir: Workdir) -> Directory:
    return Directory(**read_note(workdir / DIRECTORY).get("directory", {}))


def remember_directory(workdir: Workdir, directory: Directory) -> None:
    """Its names replace the old ones. What is known of people who have left is kept."""
    known = known_directory(workdir)
    if directory and (directory := Directory(people=known.people) | directory) != known:
        write_note(workdir / DIRECTORY, {"directory": asdict(directory)})
