"""`conro replay`: sends an archive of logs to Kafka."""

from conro.console.preparation import archive_of, parser_of, remark_on
from conro.console.settings import Settings
from conro.console.terminal import note, say, showing_progress
from conro.pipeline.kafka import replay as pipeline
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.topics import MOST_RECORD_BYTES
from conro.sessionizer.identity.directory import Directory


def replay(settings: Settings, location: str, speed: float | None, partitions: int) -> None:
    archive = archive_of(settings, parser_of(settings, Directory()), location)
    with Broker(settings.kafka()) as broker, showing_progress() as progress:
        sent = pipeline.replay(archive, broker, speed, partitions, progress)
    remark_on(archive)
    if archive.rejected:
        note(f"{archive.rejected:,} records are unreadable; they were sent first, for a stream to reject")
    too_large = f" + {sent.too_large:,} over Kafka's limit of {MOST_RECORD_BYTES:,} bytes" if sent.too_large else ""
    say(f"{archive.records:,} records read = {sent.records:,} sent + {archive.ignored:,} ignored{too_large}")
