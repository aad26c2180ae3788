import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import alert_ids, conro, refused, stored


def test_evaluate(company, tmp_path):
    arguments = "evaluate", "--workdir", company.reference, "--labels", company.labels, "--curves", tmp_path / "c.png"
    ran = conro(*arguments)
    assert re.search(r"insiders caught +3 of 3 +1 of 1 +2 of 2", ran.out)
    assert "the model was trained on" in ran.err
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    figures = json.loads(conro(*arguments, "--json").out)
    assert (figures["sessions"], figures["malicious"]) == (len(stored(company.reference)), 19)
    assert figures["true_alerts"] + figures["false_alerts"] == len(alert_ids(company.reference))


def test_until_keeps_the_future_out_and_a_seed_fixes_the_model(company, tmp_path, monkeypatch):
    def model(workdir):
        out = conro("train", company.logs, "--workdir", workdir, "--until", "2025-01-20").out
        return re.search(
            r"model (\w+) .* fitted on (\d+) normal and 0 malicious sessions, calibrated on (\d+)", out
        ).groups()

    name, fitted, calibrated = model(tmp_path / "a")
    assert int(fitted) == int(calibrated) // 2
    assert 110 < int(calibrated) < 140  # twelve people, ten days
    monkeypatch.setenv("CONRO_SHARDS", "1")
    assert model(tmp_path / "b")[0] == name


def test_log_text_stays_text_in_the_terminal(company, tmp_path):
    logs = shutil.copytree(company.logs, tmp_path / "logs")
    for path in logs.iterdir():
        path.write_text(path.read_text().replace("DEMO0001", "\x1b[2J[red]\u202e"))
    conro("backfill", logs, "--workdir", tmp_path / "w", "--model", company.reference)
    out = conro("tail", "--workdir", tmp_path / "w", "--no-follow").out
    assert "\\x1b[2J[RED]\\u202e on PC-0001" in out
    assert "\x1b" not in out + conro("tail", "--workdir", tmp_path / "w", "--no-follow", "--json").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("backfill {logs} --workdir {new}", "no model in"),
        ("backfill {logs} --workdir {new} --model {logs}", "neither a model nor a workdir"),
        ("backfill {new}/logs --workdir {new} --model {reference}", "no such file or folder"),
        ("backfill {logs} --workdir {reference} --timezone Asia/Tokyo", "made with timezone = UTC"),
        ("backfill {logs} --workdir {new} --model {reference} -- stray", "unexpected: stray"),
        ("train {logs} --workdir {new} --timezone Mars", 'no time zone is called "Mars"'),
        ("train {logs} --workdir {new} --until soon", 'unreadable date "soon"'),
        ("train {logs} --workdir {new} --until 2025-01-02", "too little to train on"),
        ("train {logs} --workdir {new} --until 2025-02-01 --labels {labels}", "matches a session"),
        ("stream --workdir {new}", "name a source"),
        ("tail --workdir {new}", "not a conro workdir"),
        ("evaluate --workdir {new} --labels {labels}", "no scored session"),
    ],
)
def test_a_mistake_gets_one_line(company, tmp_path, command, message):
    assert message in refused(*command.format(**vars(company), new=tmp_path / "new").split())


@pytest.mark.parametrize("command", ["--help", "tail --no-follow --workdir {reference}"])
def test_quick_commands_load_nothing_heavy(company, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "conro", *command.format(**vars(company)).split()]
    loaded = set(
        re.findall(r"\| +(\w+)$", subprocess.run(arguments, capture_output=True, text=True, check=True).stderr, re.M)
    )
    assert "typer" in loaded
    assert not loaded & {"torch", "apache_beam", "gensim", "numba", "pyarrow"}
