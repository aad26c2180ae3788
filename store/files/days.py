"""Folders that are partitioned by day, in UTC: `2010-06-30/`."""

from datetime import date, timedelta
from pathlib import Path

from conro.store.files.locations import Location

_DAY = 86_400_000
_FIRST_DAY = date(1970, 1, 1)
_DAY_PATTERN = "[0-9]*-[0-9][0-9]-[0-9][0-9]"
#: For a range of up to this many days, naming each day's folder is cheaper than listing all that there are.
_SHORT_RANGE_DAYS = 40


def day_folder(root: Location, time: int) -> Location:
    """Return the folder of the day on which `time` falls."""
    return root / (_FIRST_DAY + timedelta(days=max(int(time), 0) // _DAY)).isoformat()


def start_of(folder: Location) -> int:
    """Return the time at which a folder's day begins."""
    return (date.fromisoformat(folder.name) - _FIRST_DAY).days * _DAY


def day_folders(root: Location) -> list[Location]:
    """List the days that have a folder, the earliest first."""
    if isinstance(root, Path):
        names = {path.name for path in root.glob(_DAY_PATTERN)}
    else:  # An object store has no folders, only the objects in them.
        names = {path.parent.name for path in root.glob(f"{_DAY_PATTERN}/*")}
    return [root / name for name in sorted(names)]


def day_folders_between(root: Location, since: int, until: int) -> list[Location]:
    """List the folders of the days that the range touches. Some of them may not exist."""
    first, last = max(since, 0) // _DAY, until // _DAY
    if last - first <= _SHORT_RANGE_DAYS:
        return [day_folder(root, day * _DAY) for day in range(first, last + 1)]
    return [folder for folder in day_folders(root) if first <= start_of(folder) // _DAY <= last]
