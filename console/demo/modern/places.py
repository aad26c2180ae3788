"""When and where the made-up company works. Its addresses come from the ranges reserved for documentation."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DOMAIN = "corp.example"
LOGON_DOMAIN = "CORP"

#: The incidents lie in these six weeks, which hold a quarter's end and the clock changes of Europe and America.
#: The days before them are the history.
LIVE_FROM = date(2025, 9, 22)
LIVE_DAYS = 42
LAST_DAY = LIVE_FROM + timedelta(LIVE_DAYS - 1)

MINUTE = 60  # Times are seconds since 1970.
HOUR = 60 * MINUTE


@dataclass(frozen=True)
class Place:
    city: str
    country: str
    zone: str
    address: str  # The internet sees this address of the office, or of the hotel.
    public_holidays: tuple[str, ...] = ()  # Each is a month and a day.

    def moment(self, day: date, hour: float = 0) -> float:
        """Return the time at which the local clock shows this hour."""
        return (datetime.combine(day, time(), ZoneInfo(self.zone)) + timedelta(hours=hour)).timestamp()

    def day_of(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, ZoneInfo(self.zone)).date()


HEAD_OFFICE = Place("Berlin", "DE", "Europe/Berlin", "192.0.2.10", ("01-01", "05-01", "10-03", "12-25", "12-26"))
BRANCH = Place("Chicago", "US", "America/Chicago", "192.0.2.20", ("01-01", "07-04", "09-01", "11-27", "12-25"))
BUSINESS_CITIES = (
    Place("London", "GB", "Europe/London", "203.0.113.11"),
    Place("Paris", "FR", "Europe/Paris", "203.0.113.12"),
    Place("Toronto", "CA", "America/Toronto", "203.0.113.13"),
    Place("Singapore", "SG", "Asia/Singapore", "203.0.113.14"),
    Place("Tokyo", "JP", "Asia/Tokyo", "203.0.113.15"),
)
RESORTS = (
    Place("Palma", "ES", "Europe/Madrid", "203.0.113.21"),
    Place("Heraklion", "GR", "Europe/Athens", "203.0.113.22"),
    Place("Cancun", "MX", "America/Cancun", "203.0.113.23"),
    Place("Phuket", "TH", "Asia/Bangkok", "203.0.113.24"),
)


def days_from(first: date, count: int) -> list[date]:
    return [first + timedelta(offset) for offset in range(count)]


def live_day(offset: int) -> date:
    """Return the day that lies this many days after the Monday on which the live weeks begin."""
    return LIVE_FROM + timedelta(offset)
