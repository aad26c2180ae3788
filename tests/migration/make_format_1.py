"""Writes format-1.tar.xz into the current folder. Run it with commit 85966c4 installed: it must be that release's work.

Everybody in it is made up. The archive holds a workdir, the logs that followed, what the release then made of those,
and a model that was saved through the Python API.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from datetime import datetime
from pathlib import Path

import conro
from conro.console.demo.insiders import night_theft
from conro.console.demo.organisation import Plot, hire, live, write_lines, write_logs

SPLITS = datetime(2025, 2, 20, 12), datetime(2025, 3, 5, 12)


def run(*arguments, **variables):
    command = [sys.executable, "-m", "conro", *arguments]
    return subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True).stdout


def make():
    records, labels = live(hire(5, seed=3), 75, [Plot(1, 42, night_theft), Plot(3, 62, night_theft)])
    records = [record for k, record in enumerate(records) if record.log != "http" or k % 8 == 0]
    write_logs(Path("history"), (record for record in records if record.time < SPLITS[0]))
    write_logs(Path("live"), (record for record in records if SPLITS[0] <= record.time < SPLITS[1]))
    write_logs(Path("later"), (record for record in records if SPLITS[1] <= record.time))
    write_lines(Path("labels.csv"), labels[:2])
    with Path("history/email.csv").open("a") as file:
        file.write("{1},a broken line that holds PRIVATE-WORDS\n")
    with Path("live/http.csv").open("a") as file:
        file.write("{2},01/20/2025 10:00:00,DEMO0002,PC-0002,http://late.example/,PRIVATE-WORDS\n")

    run("train", "history", "--workdir", "w", "--labels", "labels.csv")
    run("backfill", "history", "--workdir", "w")
    run("stream", "--workdir", "w", "--follow", "live", "--until-caught-up", CONRO_REFIT_EVERY="0")
    alerts = [json.loads(line) for line in run("tail", "--workdir", "w", "--json", "--no-follow").splitlines()]
    first, second, *_ = (alert["finding_info"]["uid"] for alert in alerts)
    run("label", "malicious", first, "--workdir", "w", "--by", "analyst", "--why", "confirmed")
    run("suppress", second, "--workdir", "w", "--until", "2025-02-28", "--why", "a backup", "--by", "analyst")
    run("hold", "DEMO0001", "--workdir", "w", "--why", "counsel", "--by", "analyst")

    shutil.copytree("w", "continued", ignore=shutil.ignore_patterns("models", "labels", "rejects"))
    run("backfill", "later", "--workdir", "continued", "--model", "w")
    for name in "continued/state", "continued/models", "history":
        shutil.rmtree(name)

    sessions = [["login", "read", "logout"]] * 20 + [["login", "dump", "logout"]] * 3
    conro.save(model := conro.fit(sessions, [0] * 20 + [1] * 3), "api-model")
    Path("api-scores.json").write_text(json.dumps(conro.score(model, [sessions[0], sessions[-1]]).tolist()))
    for path in Path("w/rejects").glob("*/*"):
        path.write_text(path.read_text().replace(f"{Path.cwd()}/", ""))


if __name__ == "__main__":
    target = Path("format-1.tar.xz").absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make()
        with tarfile.open(target, "w:xz") as archive:
            archive.add(".", filter=lambda member: member.replace(uname="", gname="", deep=False))
