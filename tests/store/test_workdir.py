import json
import shutil

import jsonschema
import pytest
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from conro.sessionizer.errors import ConroError
from conro.store.alerts.findings import OCSF_VERSION
from conro.store.workdir import Workdir
from tests.support import json_lines, refused


def test_every_alert_is_a_valid_detection_finding(company):
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=OCSF_VERSION)).get_class_schema("detection_finding")
    validator, alerts = jsonschema.Draft202012Validator(schema), json_lines(company.reference, "alerts")
    for alert in alerts:
        validator.validate(alert)
    assert not validator.is_valid(alerts[0] | {"severity_id": "high"})


def test_an_alert_says_who_where_when_how_unusual_and_why(company):
    alert = min(
        (a for a in json_lines(company.reference, "alerts") if a["unmapped"]["user"] == "DEMO0001"),
        key=lambda a: a["time"],
    )
    assert alert["evidences"] == [{"user": {"name": "DEMO0001"}, "device": {"type_id": 0, "name": "PC-0001"}}]
    assert alert["end_time"] - alert["start_time"] == 3_600_000
    assert alert["unmapped"]["rarity"] >= 100
    assert "1 drive connection; usually 0" in alert["finding_info"]["desc"]
    assert f"{alert['unmapped']['baseline_days']} earlier working days" in alert["finding_info"]["desc"]
    (files,) = (reason for reason in alert["unmapped"]["reasons"] if reason["signal"] == "files_to_drive")
    assert [activity["action"] for activity in files["activities"]] == ["copy_to_drive"] * 5


def test_only_its_owner_can_read_it(company):
    assert [path for path in [company.reference, *company.reference.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_one_writer_at_a_time(tmp_path):
    with Workdir(tmp_path).locked(), pytest.raises(ConroError, match="in use"), Workdir(tmp_path).locked():
        pass


@pytest.mark.parametrize("name", ["workdir.json", "models/*/model.json"])
def test_a_later_format_is_refused(company, tmp_path, name):
    (path,) = shutil.copytree(company.reference, tmp_path / "w").glob(name)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    assert "format 99; upgrade" in refused("backfill", company.logs, "--workdir", tmp_path / "w")
