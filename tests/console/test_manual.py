"""The manual, followed to the letter."""

import csv
import json
import re
import shlex
from pathlib import Path

from conro.console.demo.exports import write_directory, write_windows
from conro.console.settings import Settings
from conro.pipeline.kafka.broker import Broker
from tests.support import NOON, conro, json_lines, stored, wait_for

ROOT = Path(__file__).parents[2]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_from_exported_history_to_a_live_stream(company, tmp_path, kafka, spawn, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    write_windows(tmp_path / "history", company.records, lambda time: time < NOON)
    write_directory(tmp_path / "people.csv", company.staff)
    Path("conro.toml").write_text(blocks("your-logs.md", "toml")[0])
    setting, *commands, stream, serve = "".join(blocks("your-logs.md", "sh")).splitlines()
    monkeypatch.setenv(*setting.removeprefix("export ").split("="))
    for command in commands:
        conro(*shlex.split(command)[1:])

    write_windows(live := tmp_path / "live", company.records, lambda time: time >= NOON)
    with Broker(kafka) as broker:  # the shippers
        broker.create(["events", "proxy", "mailtrace"])
        broker.publish("events", [(None, line) for line in (live / "winlogbeat.ndjson").read_bytes().splitlines()])
        for log in "proxy", "mailtrace":
            rows = csv.DictReader((live / f"{log}.csv").read_text().splitlines())
            broker.publish(log, [(None, json.dumps(row).encode()) for row in rows])
    spawn(*shlex.split(stream.replace("kafka:9092", kafka.brokers))[1:])
    page = spawn(*shlex.split(serve)[1:], "--port", 0)
    wait_for(lambda: len(stored("w")) == len(stored(company.reference)))
    assert "DEMO0007" in {alert["unmapped"]["user"] for alert in json_lines("w", "alerts")}
    assert not json_lines("w", "rejects")
    assert wait_for(page.out).startswith("http://127.0.0.1:")


def test_the_example_mapping_and_directory(tmp_path):
    (settings := tmp_path / "conro.toml").write_text('directory = "people.csv"\n' + blocks("input.md", "toml")[0])
    (tmp_path / "people.csv").write_text(blocks("input.md", "csv")[0])
    (log := tmp_path / "dlp-export-1.csv").write_text("2025-01-06,09:00,old\\d.one,USB write,a.doc\n")
    (report,) = json.loads(conro("check", log, "--config", settings, "--json").out)
    assert list(report["examples"][0].values()) == ["2025-01-06 09:00:00 UTC", "DEMO0001", "", "copy_to_drive", "a.doc"]


def test_every_command_and_setting_is_in_it_and_every_link_leads_somewhere():
    reference = (ROOT / "docs/commands.md").read_text()
    commands = re.findall(r"^  (\w+)  ", conro("--help").out.partition("Commands:")[2], re.MULTILINE)
    settings = [name for name in Settings.model_fields if not name.startswith(("sasl_", "ssl_"))]
    assert len(commands) > 10
    assert [name for name in commands + settings if f"`{name}" not in reference] == []
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                anchor
            )
