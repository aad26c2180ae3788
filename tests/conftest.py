import os
import shutil
import signal
import subprocess
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from conro.console.demo.exports import write_directory, write_windows
from conro.console.demo.insiders import job_hunt, night_theft
from conro.console.demo.organisation import Plot, hire, live, write_lines, write_logs
from conro.pipeline.topics import Kafka
from deploy.java import free_port
from deploy.local_kafka import start_kafka
from tests.support import CONRO, conro

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


#: A test that uses one of these is marked as slow, so that `make quick` leaves it out.
SLOW_FIXTURES = {"broker", "browser", "data", "demo", "spawn", "windows"}
#: So is every test in these files, which fit models, run streams, start servers, kill processes or build packages.
SLOW_FILES = {
    "test_arrival_order",
    "test_company_logs",
    "test_delivery",
    "test_demo",
    "test_desk",
    "test_detector",
    "test_early_alerts",
    "test_erasure",
    "test_faults",
    "test_files",
    "test_flink",
    "test_folder_feed",
    "test_late_events",
    "test_learning",
    "test_nothing_is_lost",
    "test_object_store",
    "test_package",
    "test_repair",
    "test_reportit",
    "test_retention",
    "test_rules",
    "test_secured_kafka",
    "test_study",
    "test_without_torch",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or item.path.stem in SLOW_FILES:
            item.add_marker(pytest.mark.slow)


@dataclass
class Company:
    staff: list
    records: list
    logs: Path
    labels: Path
    reference: Path  # a workdir with a model, and an undisturbed backfill


@pytest.fixture(scope="session")
def company(tmp_path_factory):
    """Twelve people over 100 days, three of them insiders."""
    folder = tmp_path_factory.mktemp("company")
    plots = [Plot(1, 55, night_theft), Plot(4, 60, job_hunt), Plot(7, 85, night_theft)]
    records, labels = live(staff := hire(12, seed=1), 100, plots)
    made = Company(staff, records, folder / "logs", folder / "labels.csv", folder / "reference")
    write_logs(made.logs, records)
    write_lines(made.labels, labels)
    conro("train", made.logs, "--workdir", made.reference, "--labels", made.labels)
    conro("backfill", made.logs, "--workdir", made.reference)
    return made


@pytest.fixture
def scored(company, tmp_path):
    """A copy of the company's workdir, to be changed."""
    return shutil.copytree(company.reference, tmp_path / "w")


@pytest.fixture(scope="session")
def windows(company, tmp_path_factory):
    """The same company as Windows, a proxy and a mail trace log it, with a model of its own."""
    folder = tmp_path_factory.mktemp("windows")
    made = SimpleNamespace(logs=folder / "logs", settings=folder / "conro.toml", reference=folder / "reference")
    write_windows(made.logs, company.records)
    write_directory(folder / "people.csv", company.staff)
    write_lines(made.settings, ['mail_domains = ["corp.example"]', 'directory = "people.csv"'])
    conro("train", made.logs, "--workdir", made.reference, "--labels", company.labels, "--config", made.settings)
    conro("backfill", made.logs, "--workdir", made.reference)
    return made


@pytest.fixture(scope="session")
def data():
    if "CONRO_TEST_DATA" not in os.environ:
        pytest.skip("CONRO_TEST_DATA does not name the folder of public data")
    return Path(os.environ["CONRO_TEST_DATA"])


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    port = free_port()
    with closing(start_kafka(tmp_path_factory.mktemp("kafka"), port)) as server:
        server.address = f"127.0.0.1:{port}"
        yield server


@pytest.fixture
def kafka(broker, monkeypatch):
    """The real broker, with topics of this test's own. Commands find both in the environment."""
    prefix = f"t{uuid.uuid4().hex[:8]}."
    monkeypatch.setenv("CONRO_BROKERS", broker.address)
    monkeypatch.setenv("CONRO_TOPIC_PREFIX", prefix)
    return Kafka(broker.address, prefix)


@pytest.fixture
def streaming(company, tmp_path, kafka):
    return "stream", "--workdir", tmp_path / "w", "--model", company.reference


@pytest.fixture
def spawn(tmp_path):
    """Starts a command as a process of its own, with its output in files."""
    started = []

    def start(*arguments):
        out, err = (tmp_path / f"{len(started)}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            started.append(
                process := subprocess.Popen(
                    [*CONRO, *map(str, arguments)], stdout=stdout, stderr=stderr, process_group=0
                )
            )
        process.out, process.err = out.read_text, err.read_text
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):  # with its children, such as Beam's job server
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
