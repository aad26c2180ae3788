"""What can be checked of Dataflow and Compose with no cloud and no Docker engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DATAFLOW = [
    "--runner=DataflowRunner",
    "--project=made-up-project",
    "--region=europe-west1",
    "--temp_location=gs://bucket/temp",
    "--dry_run=true",
]
DATAFLOW += ["--no_auth", "--sdk_container_image=conro", "--sdk_location=container"]


def offline(*arguments):
    """With Beam's Google libraries, and no network at all."""
    if not (python := ROOT / ".local/dataflow/bin/python").exists():
        pytest.skip("`make test` installs the dataflow extra for this")
    ran = subprocess.run(["unshare", "-rn", python, *arguments], capture_output=True, text=True, timeout=90)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout + ran.stderr


def test_the_templates_launcher_builds_the_stream_graph(tmp_path):
    parameters = [f"--workdir={tmp_path / 'w'}", "--brokers=127.0.0.1:1", "--settings=timezone=Asia/Tokyo; shards=8"]
    out = offline(ROOT / "deploy/dataflow/launch.py", *parameters, *DATAFLOW)
    assert "the job graph was built" in out
    assert json.loads((tmp_path / "w/workdir.json").read_text())["settings"]["shards"] == 8


def test_the_backfill_graph_builds_and_leaves_the_workdir_as_it_was(company, tmp_path):
    workdir = shutil.copytree(company.reference, tmp_path / "w")
    out = offline("-m", "conro", "backfill", company.logs, "--workdir", workdir, "--", *DATAFLOW)
    assert "the job graph was built" in out
    assert {p.relative_to(workdir) for p in workdir.rglob("*.parquet")} == {
        p.relative_to(company.reference) for p in company.reference.rglob("*.parquet")
    }


def test_the_templates_metadata():
    check = "import sys; from google.cloud.dataflow_v1beta3 import TemplateMetadata as T; "
    check += "print(*(p.name for p in T.from_json(open(sys.argv[1]).read()).parameters))"
    assert offline("-c", check, ROOT / "deploy/dataflow/metadata.json").split()[:3] == [
        "workdir",
        "brokers",
        "settings",
    ]


def test_the_compose_file_publishes_only_on_loopback(tmp_path):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    variables = os.environ | {"CONRO_WORKDIR": str(tmp_path)}
    text = subprocess.check_output([*command, "-f", ROOT / "deploy/compose.yaml", "config"], env=variables)
    ports = [port for service in yaml.safe_load(text)["services"].values() for port in service.get("ports", [])]
    assert len(ports) == 2
    assert all("127.0.0.1" in str(port) for port in ports)
