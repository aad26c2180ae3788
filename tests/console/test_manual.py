"""The manual, followed to the letter."""

import csv
import itertools
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from conro.console.demo.modern.company import FEWEST_DAYS, FEWEST_PEOPLE, LIVE_START, make_company
from conro.console.demo.modern.folder import write_company
from conro.console.demo.modern.places import DOMAIN
from conro.console.settings import Settings
from conro.pipeline.kafka.broker import Broker
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.sources.filters import FILTERS
from conro.sessionizer.sources.rules import FIELDS
from tests.support import conro, json_lines, stored, wait_for

ROOT = Path(__file__).parents[2]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def shipped(path):
    """Give a file's records as a shipper sends them: a line in its `message`, or a row as an object."""
    lines = path.read_text().splitlines()
    if path.suffix != ".csv":
        return [{"@timestamp": "2030-01-01T00:00:00Z", "message": line} for line in lines]
    return list(csv.DictReader(itertools.dropwhile(lambda line: line.count(",") < 3, lines)))


def test_from_exported_history_to_a_live_stream(tmp_path, kafka, spawn, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    company = make_company(FEWEST_PEOPLE, FEWEST_DAYS)
    around = [record for record in company.records if -15 * 86_400 < record.time - LIVE_START < 3 * 86_400]
    write_company(replace(company, records=around), tmp_path)
    Path("history/directory.csv").rename("people.csv")
    Path("conro.toml").write_text(blocks("your-logs.md", "toml")[0].replace("corp.example", DOMAIN))
    setting, *commands, stream, serve = "".join(blocks("your-logs.md", "sh")).splitlines()
    monkeypatch.setenv(*setting.removeprefix("export ").split("="))
    said = [conro(*shlex.split(command)[1:]) for command in commands]
    assert "no known log" not in said[1].err
    assert {"m365", "entra", "mailtrace", "windows", "proxy", "papercut"} == sources_since(0)

    with Broker(kafka) as broker:
        broker.create(["events"])
        records = [record for path in Path("live").iterdir() if path.suffix != ".log" for record in shipped(path)]
        broker.publish("events", [(None, json.dumps(record).encode()) for record in records])
    spawn(*shlex.split(stream.replace("kafka:9092", kafka.brokers))[1:])
    page = spawn(*shlex.split(serve)[1:], "--port", 0)
    wait_for(lambda: sources_since(LIVE_START + 86_400) >= {"m365", "entra", "mailtrace", "windows"})
    assert not json_lines("w", "rejects")
    assert wait_for(page.out).startswith("http://127.0.0.1:")


def sources_since(seconds):
    events = pc.list_flatten(stored("w", "timeline")["timeline"]).combine_chunks()
    return set(events.field("source").filter(millis(events.field("time")) >= seconds * 1000).to_pylist())


def test_the_mapping_with_rules(tmp_path):
    (settings := tmp_path / "conro.toml").write_text("".join(blocks("mappings.md", "toml")))
    details = {"people": [{"role": "actor", "name": "jdoe"}], "report": "Leads", "rows": 80, "allowed": True}
    (log := tmp_path / "crm.json").write_text(
        json.dumps({"at": "2025-01-06T09:00Z", "operation": "dump", "details": details})
    )
    assert "JDOE  -  export  Leads  (amount 80 rows, resource CRM)" in conro("check", log, "--config", settings).out


def test_the_mappings_page_names_every_field_and_filter():
    page = (ROOT / "docs/mappings.md").read_text()
    unlisted = {"to_removable_media", "from_removable_media", "source"}
    assert [name for name in (*(FIELDS - unlisted), *FILTERS) if f"`{name}`" not in page] == []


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
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                anchor
            )
