"""Judges whether a file that has been read can be trusted at all."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from conro.sessionizer.dates import EITHER_DATE_ORDER, OTHER_DATE_ORDER, Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.reading.parser import Block, Parsed
from conro.sessionizer.reading.rejects import Reject

#: A file is given up early once it has this many rejects and is mostly unreadable so far.
_ENOUGH_REJECTS = 10_000
#: It is also given up once it has this many blank lines or comments, and ten for each record.
MOST_BLANK_LINES = 2_000_000


class FileCheck:
    def __init__(self, first: Block, calendar: Calendar, two_way_dates: bool) -> None:
        self.name = first.source
        self.log = first.log
        self.sound = 0
        self.rejected = 0
        self.causes: Counter[str] = Counter()
        self.examples: dict[str, Reject] = {}  # the first reject of each cause
        self._blank = 0
        self._day_first = first.dialect.day_first
        self._calendar = calendar
        self._two_way_dates = two_way_dates
        self._dates: set[tuple[int, int]] = set()  # month and day

    def add(self, parsed: Parsed) -> None:
        """Count a block, and raise InputError if the rest of the file is not worth reading."""
        blank = parsed.rules["blank"] + parsed.rules["a comment"]
        self._blank += blank
        self.sound += len(parsed.events) + parsed.ignored - blank
        self.rejected += len(parsed.rejects)
        if not self._proves_its_order:
            days = np.unique(self._calendar.local(parsed.times) // DAY).astype("datetime64[D]").tolist()
            self._dates |= {(day.month, day.day) for day in days}
        for reject in parsed.rejects:
            cause = OTHER_DATE_ORDER if reject.reason.endswith(OTHER_DATE_ORDER) else reject.reason.split('"')[0]
            self.causes[cause] += 1
            self.examples.setdefault(cause, reject)
        if self._blank > max(MOST_BLANK_LINES, 10 * self.sound):
            raise InputError(
                f"{self.name}: more than {MOST_BLANK_LINES:,} blank lines or comments, and hardly a record"
            )
        if self.rejected >= _ENOUGH_REJECTS:
            self.check()

    def check(self) -> None:
        if (
            self.causes[OTHER_DATE_ORDER] > 1 and not self._proves_its_order
        ):  # Then the dates that did read were misread.
            example = self.examples[OTHER_DATE_ORDER]
            raise InputError(f"{self.name}, line {example.position}: {example.reason}")
        if self.rejected > self.sound:
            example = self.examples[self.causes.most_common(1)[0][0]]
            raise InputError(
                f"{self.name}: {self.rejected:,} of {self.rejected + self.sound:,} records are unreadable; "
                f"line {example.position}: {example.reason}"
            )

    def check_among(self, files: Collection["FileCheck"]) -> None:
        """CERT puts the month first. Do not assume so if the file would leap by months, or another disagrees."""
        self.check()
        if self.assumes_month_first:
            months = {month for month, _ in self._dates}
            days = {day for _, day in self._dates}
            if len(months) > len(days) or any(file._day_first for file in files):
                raise InputError(f"{self.name}: in its dates, {EITHER_DATE_ORDER}")

    @property
    def assumes_month_first(self) -> bool:
        unproved = self._two_way_dates and self._day_first is None and not self._proves_its_order
        return unproved and any(month != day for month, day in self._dates)

    @property
    def _proves_its_order(self) -> bool:
        return any(day > 12 for _, day in self._dates)
