"""Which sessions `conro evaluate` judges, and how it times an alert."""

import csv
import json
from datetime import datetime

import numpy as np

from tests.support import conro, stored


def test_the_training_period_is_left_out_unless_it_is_asked_for(company, tmp_path):
    conro("train", company.logs, "--workdir", tmp_path, "--until", "2025-02-20")
    conro("backfill", company.logs, "--workdir", tmp_path)
    sessions = stored(tmp_path, "closed")
    starts, closed = (sessions[name].to_numpy() for name in ("start", "closed"))

    def figures(*span):
        return json.loads(conro("evaluate", "--workdir", tmp_path, "--labels", company.labels, "--json", *span).out)

    assert figures()["sessions"] == np.sum(closed >= np.datetime64("2025-02-20"))
    assert figures()["trained_on"]["sessions"] == 0
    in_span = (starts >= np.datetime64("2025-02-01")) & (starts < np.datetime64("2025-03-11"))
    assert figures("--from", "2025-02-01", "--to", "2025-03-10")["sessions"] == in_span.sum()
    refusal = conro("evaluate", "--workdir", tmp_path, "--labels", company.labels, "--from", "soon", status=2)
    assert "--from" in refusal.err


def test_an_alert_is_timed_from_the_first_bad_act(company, tmp_path):
    """The label covers only the last minute of a session, so the delay is far shorter than the session."""
    sessions = stored(company.reference, "closed")
    alert = next(row for row in sessions.to_pylist() if row["alert"] and (row["end"] - row["start"]).seconds > 1800)
    act = datetime.fromtimestamp(alert["end"].timestamp() - 60, alert["end"].tzinfo)
    with (tmp_path / "labels.csv").open("w") as file:
        rows = [
            ("user", "start", "end", "verdict"),
            (alert["user"], act.isoformat(), alert["end"].isoformat(), "malicious"),
        ]
        csv.writer(file).writerows(rows)
    arguments = "--labels", tmp_path / "labels.csv", "--json", "--curves", tmp_path / "c.svg"
    figures = json.loads(conro("evaluate", "--workdir", company.reference, *arguments).out)
    assert figures["median_hours_to_first_alert"] <= (alert["closed"] - act).total_seconds() / 3600 < 0.5
