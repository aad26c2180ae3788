"""Turns the positions that a checkpoint of format 1 holds for followed files into bookmarks.

Format 1 named a file by its log and a hash of its first line of records, and kept the number of the last line read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from conro.pipeline.reading.bookmarks import Bookmarks, advance, new_bookmark, opening_of
from conro.pipeline.reading.cursor import Cursor, Replaced
from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.errors import InputError
from conro.sessionizer.reading.parser import Parser

_OLD_NAME = re.compile(r"[^/]+:[0-9a-f]{16}")


def convert_positions(
    place: ReaderPosition, bookmarks: Bookmarks, parser: Parser, folder: Path, names: Iterable[str]
) -> None:
    """Give each old position to its file. One whose file is not in the folder is kept for a later start."""
    if not any(_OLD_NAME.fullmatch(name) for name in place.positions):
        return
    claimants = defaultdict(list)
    for name in sorted(names, key=Path):
        with suppress(InputError, Replaced):  # The feed will set a bad file aside.
            if name not in bookmarks.current and (block := Cursor(parser, folder / name).read(complete=True)):
                old_name = f"{block.log}:{blake2b(block.lines.raw(0), digest_size=8).hexdigest()}"
                claimants[old_name].append((name, new_bookmark(block.log, opening_of(block.lines))))
    for old_name in claimants.keys() & place.positions.keys():
        last_line = place.positions.pop(old_name)
        name, bookmark = claimants[old_name][0]  # Of files with the same name, the first was read.
        with suppress(InputError, Replaced):
            for lines in Cursor(parser, folder / name).records(complete=True):
                advance(bookmark, lines[lines.positions <= last_line])
                if lines.positions[-1] >= last_line:
                    break
        bookmarks.put(name, bookmark)
        place.clocks[name] = place.clocks.pop(old_name, 0)
        place.recent[name] = place.recent.pop(old_name, [])
