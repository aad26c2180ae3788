"""Ways to write a case down, and to read a result back."""

import io
import json
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

from conro.console.cli import main
from conro.console.demo.organisation import write_lines
from conro.pipeline.job import Job
from conro.pipeline.state.shard import Shard
from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import from_bytes
from conro.sessionizer.events import DAY, END_OF_TIME, EVENTS, no_events
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.table import sessionize
from conro.store.alerts.log import all_alerts
from conro.store.alerts.standing import Triage
from conro.store.state.checkpoint import Checkpoint
from conro.store.state.journal_entries import decode_entries
from conro.store.workdir import Workdir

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
    return sorted({alert["finding_info"]["uid"] for alert in json_lines(workdir, "alerts")})


def assert_same_outcome(workdir, reference, scores_within=1e-4):
    ours, theirs = stored(workdir), stored(reference)
    assert ours.drop_columns("score").equals(theirs.drop_columns("score"))
    assert ours["score"].to_pylist() == pytest.approx(theirs["score"].to_pylist(), abs=scores_within)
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


def cert_rows(folder, *rows):
    """Adds rows to CERT's logs in a folder. Each is a log, a time, a user and the fields after the host."""
    for log, moment, user, *fields in rows:
        path = Path(folder) / f"{log}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        identity = f"{{{user}-{log}-{moment:%j%H%M%S}}}"
        with path.open("a") as file:
            file.write(",".join([identity, f"{moment:%m/%d/%Y %H:%M:%S}", user, f"PC-{user[-4:]}", *fields]) + "\n")
    return folder


def night(day, user="DEMO0002"):
    """The rows of a session from 02:00 to 03:00 with a drive connected, which the company's people never have."""
    acts = [("logon", 0, "Logon"), ("device", 5, "Connect"), ("device", 55, "Disconnect"), ("logon", 60, "Logoff")]
    return [(log, day + timedelta(hours=2, minutes=minutes), user, what) for log, minutes, what in acts]


def copies(day, count, user="DEMO0002", folder="R:\\backup"):
    """The rows of files that are copied to the drive during that night's session."""
    moments = (day + timedelta(hours=2, minutes=10, seconds=second) for second in range(count))
    return [("file", moment, user, f"{folder}\\{moment:%M%S}.doc", "") for moment in moments]


def alerts_of(workdir, user=None):
    """How each alert stands, the earliest first."""
    triage, findings = Triage.of(Workdir(Path(workdir))), all_alerts(Workdir(Path(workdir))).values()
    return [triage.alert(finding) for finding in findings if user in (None, finding["unmapped"]["user"])]


def profiles_of(workdir):
    *shards, _ = (checkpoint := Checkpoint(Workdir(Path(workdir)))).numbers
    job = Job(Workdir(Path(workdir)))
    return {user: kept for number in shards for user, kept in Shard(job, checkpoint.entries(number)).profiles.items()}


def files_with(folder, text):
    """The files that hold a text, those that are compressed inside included."""

    def contents(path):
        if path.suffix == ".parquet":
            return str(pyarrow.parquet.read_table(path).to_pylist()).encode()
        if path.suffix == ".arrow":
            return str(from_bytes(path.read_bytes()).to_pylist()).encode()
        if path.parent.name == "journal":
            return str([(one.events.to_pylist(), one.values) for one in decode_entries(path.read_bytes())]).encode()
        return path.read_bytes()

    return [path for path in Path(folder).rglob("[!.]*") if path.is_file() and text.encode() in contents(path)]
