"""`conro replay`"""

from conro.console.settings import Settings
from conro.console.terminal import note, say, showing_progress
from conro.pipeline import replay as pipeline
from conro.pipeline.broker import MOST_RECORD_BYTES, Broker
from conro.sessionizer.archive import Archive
from conro.sessionizer.dates import Calendar
from conro.sessionizer.parser import Parser


def replay(settings: Settings, location: str, speed: float | None, partitions: int) -> None:
    archive = Archive(location, Parser(Calendar(settings.timezone, settings.day_first)))
    with Broker(settings.kafka()) as broker, showing_progress() as progress:
        sent = pipeline.replay(archive, broker, speed, partitions, progress)
    if archive.missing_logs:
        note(f"{location} has no {' or '.join(archive.missing_logs)} log")
    if archive.rejected:
        note(f"{archive.rejected:,} records are unreadable; they were sent first, for a stream to reject")
    too_large = f" + {sent.too_large:,} over Kafka's limit of {MOST_RECORD_BYTES:,} bytes" if sent.too_large else ""
    say(f"{archive.records:,} records read = {sent.records:,} sent + {archive.ignored:,} ignored{too_large}")
