"""An archive's labelled sessions, arranged for the protocol."""

import tempfile

import pyarrow as pa

from conro.encoder.training.protocol import arranged
from conro.pipeline.backfill.history import whole_histories
from conro.pipeline.job import Job
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.progress import silently
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.store.workdir import Workdir


def load(archive: str, labels: Labels) -> pa.Table:
    with tempfile.TemporaryDirectory() as folder:
        (sessions,) = whole_histories(Job(Workdir.at(folder)), Archive(archive, Parser()), labels, silently)
    return arranged(sessions)
