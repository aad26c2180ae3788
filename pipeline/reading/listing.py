"""Finds the files below a followed folder that may be logs."""

import logging
import os
import stat
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from conro.sessionizer.sources.mappings import Formats, may_be_log

log = logging.getLogger(__name__)


class Listing:
    def __init__(self, folder: Path, formats: Formats, workdir: Path | None) -> None:
        """A workdir that lies below the folder is left out, or the stream would read its own results."""
        self._folder = folder
        self._workdir = workdir.resolve() if workdir else None
        self._formats = formats
        self.faults: list[str] = []  # One for each folder that could not be listed the last time.

    def files(self, known: Container[str]) -> dict[str, os.stat_result]:
        """Return the files by their paths below the folder. Of several links to one file, a `known` one is chosen."""
        found: dict[tuple[int, int], tuple[str, os.stat_result]] = {}
        errors: list[OSError] = []
        for parent, folders, bases in os.walk(self._folder, onerror=errors.append):
            folders[:] = [inner for inner in sorted(folders) if Path(parent, inner).resolve() != self._workdir]
            below = os.path.relpath(parent, self._folder)
            for base in sorted(bases):
                name = base if below == "." else f"{below}/{base}"
                if name in known or may_be_log(base) or self._formats.of_file(base):
                    with suppress(OSError):  # It was removed just now, or is a link that leads nowhere.
                        status = Path(parent, base).stat()
                        identity = status.st_dev, status.st_ino
                        if stat.S_ISREG(status.st_mode) and (identity not in found or name in known):
                            found[identity] = name, status
        self._note_faults([f"{error.filename}: cannot be listed: {error.strerror}" for error in errors])
        return dict(found.values())

    def _note_faults(self, faults: list[str]) -> None:
        for fault in faults:
            if fault not in self.faults:
                log.warning("%s", fault)
        self.faults = faults
