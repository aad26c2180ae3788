"""Where a stream reads from."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from conro.pipeline.job import Patience
from conro.pipeline.kafka.feed import KafkaFeed
from conro.pipeline.reading.feed import Feed
from conro.pipeline.reading.folder_feed import FolderFeed
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.reader import Reader
from conro.pipeline.reading.share import ALL, Share
from conro.pipeline.reading.sharing_reader import SharingReader
from conro.pipeline.state.handover import FOLDER
from conro.pipeline.topics import Kafka
from conro.sessionizer.reading.parser import Parser
from conro.store.state.directory import known_directory
from conro.store.workdir import Workdir


@dataclass(frozen=True)
class Source:
    origin: Kafka | Path
    parser: Parser = field(default_factory=Parser)
    patience: Patience = field(default_factory=Patience)
    until_caught_up: bool = False
    skip_lost: bool = False
    stride: int = 0

    @property
    def readers(self) -> int:
        """How many read it on a cluster."""
        return self.origin.readers if isinstance(self.origin, Kafka) else 1

    def open(self, workdir: Workdir, place: ReaderPosition, grain: int = 1, share: Share = ALL) -> Reader:
        """Return a reader that goes on from `place` and keeps it up to date."""
        feed: Feed
        # The directory is loaded here so that it stays out of the job graph, which workers write to their logs.
        parser = self.parser.knowing(known_directory(workdir))
        if isinstance(self.origin, Kafka):
            feed = KafkaFeed(self.origin, parser.formats, place, self.skip_lost, share)
        else:
            local_workdir = workdir.root if isinstance(workdir.root, Path) else None
            feed = FolderFeed(self.origin, parser, place, self.until_caught_up, local_workdir)
        kind = Reader if share == ALL else partial(SharingReader, share, workdir / FOLDER)
        return kind(feed, place, parser, self.patience, self.until_caught_up, stride=self.stride, grain=grain)
