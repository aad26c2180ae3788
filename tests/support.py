"""Ways to write a case down, and to read a result back."""

import io
import json
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.dataset
import pytest

from conro.console.cli import main
from conro.console.demo.organisation import write_lines
from conro.sessionizer.actions import Action
from conro.sessionizer.events import DAY, END_OF_TIME, EVENTS, no_events
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.table import sessionize

MONDAY = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp() * 1000)
CONRO = [sys.executable, "-m", "conro"]


def at(clock, day=0):
    hours, minutes = clock.split(":")
    return MONDAY + day * DAY + (int(hours) * 60 + int(minutes)) * 60_000


def events(*lines, day=0, user="U1"):
    """Each line is a time, an action and any other fields: "09:10 visit pc=B target=http://a.example"."""
    rows = []
    for line in lines:
        clock, action, *rest = line.split()
        row = {field.name: "" if field.type == pa.string() else 0 for field in EVENTS} | {"inferred": False}
        row |= {
            "user": user,
            "pc": "A",
            "id": f"{day} {line}",
            "time": at(clock, day),
            "action": Action[action.upper()],
        }
        for name, value in (part.split("=") for part in rest):
            row[name] = type(row[name])(value)
        rows.append(row)
    return pa.Table.from_pylist(rows, EVENTS)


def sessionize_all(*tables, **rules):
    return sessionize(no_events(), pa.concat_tables(tables), END_OF_TIME, SessionRules(**rules)).sessions


def read_archive(location, parser=None):
    """Its events in a fixed order, its rejects, and the archive."""
    archive, tables, rejects = Archive(str(location), parser or Parser()), [], []
    archive.read(lambda _, parsed: tables.append(parsed.events), rejects.extend)
    archive.require_events()
    return pa.concat_tables(tables).sort_by([(name, "ascending") for name in EVENTS.names]), rejects, archive


@dataclass
class Ran:
    status: int
    out: str
    err: str


def conro(*arguments, status=0):
    """Runs the command in this process, which spares each test the imports."""
    out, err = io.StringIO(), io.StringIO()
    argv = ["conro", *map(str, arguments)]
    with (
        patch.object(sys, "argv", argv),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exited,
    ):
        main()
    assert exited.value.code == status, err.getvalue()
    return Ran(status, out.getvalue(), err.getvalue())


def refused(*arguments, status=2):
    """The one line of a command that fails."""
    errors = [line for line in conro(*arguments, status=status).err.splitlines() if line.startswith("error: ")]
    assert len(errors) == 1
    return errors[0]


def stored(workdir, *more):
    columns = ["session_id", "user", "pc", "start", "end", "events", "alert", "score", *more]
    files = sorted(Path(workdir).glob("sessions/**/*.parquet"))
    return pyarrow.dataset.dataset(files).to_table(columns).sort_by("session_id")


def json_lines(workdir, folder):
    return [
        json.loads(line)
        for path in sorted(Path(workdir).glob(f"{folder}/**/*.jsonl"))
        for line in path.read_bytes().splitlines()
    ]


def alert_ids(workdir):
    return sorted(alert["finding_info"]["uid"] for alert in json_lines(workdir, "alerts"))


def assert_same_outcome(workdir, reference):
    ours, theirs = stored(workdir), stored(reference)
    assert ours.drop_columns("score").equals(theirs.drop_columns("score"))
    assert ours["score"].to_pylist() == pytest.approx(theirs["score"].to_pylist(), abs=1e-4)
    assert alert_ids(workdir) == alert_ids(reference) == ours.filter(ours["alert"])["session_id"].to_pylist()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result


NOON = datetime(2025, 3, 12, 12)


def part(company, folder, keep):
    """The company's logs, with only the rows for whose log and time `keep` is true."""
    for path in company.logs.iterdir():
        header, *rows = path.read_text().splitlines()
        kept = [row for row in rows if keep(path.stem, datetime.strptime(row.split(",")[1], "%m/%d/%Y %H:%M:%S"))]
        write_lines(folder / path.name, [header, *kept])
    return folder
