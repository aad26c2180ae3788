"""A broker and streams of a benchmark's own."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.timing import CONRO
from conro.pipeline.topics import Kafka
from conro.store.files.locations import Location
from deploy.java import free_port
from deploy.local_kafka import start_kafka


@contextmanager
def scratch_broker() -> Iterator[tuple[Path, Kafka]]:
    with tempfile.TemporaryDirectory() as name, closing(start_kafka(Path(name) / "kafka", port := free_port())):
        yield Path(name), Kafka(f"127.0.0.1:{port}")


@contextmanager
def streaming(workdir: Location, kafka: Kafka, *arguments: str, **settings: str) -> Iterator[Callable[..., None]]:
    """Gives a function that waits for a condition, for as long as the stream lives."""
    command = [*CONRO, "stream", "--workdir", str(workdir), "--brokers", kafka.brokers, *arguments]
    variables = os.environ | {f"CONRO_{name.upper()}": value for name, value in settings.items()}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:

        def wait_until(condition: Callable[[], object]) -> None:
            while not condition():
                if process.poll() is not None:
                    raise SystemExit(f"the stream ended: {' '.join(command)}")
                time.sleep(0.2)

        try:
            yield wait_until
        finally:
            process.terminate()
