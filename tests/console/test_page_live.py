"""The page beside a stream on real Kafka topics, and on a workdir in S3."""

import json
from datetime import datetime

from conro.pipeline.kafka.broker import Broker
from conro.store.files.locations import locate, put
from conro.store.triage.audit import verify
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.console.browsing import fill_in, follow, open_alert, press, queue, text_of
from tests.console.office import alerts_of, id_of_alert
from tests.store.test_object_store import s3  # noqa: F401
from tests.support import conro, part, wait_for


def test_verdicts_and_suppressions_cross_kafka_while_the_page_is_open(company, kafka, serve, new_page, tmp_path):
    workdir = tmp_path / "live"
    scoring = "--workdir", workdir, "--model", company.reference
    split = datetime(2025, 3, 4, 12)
    conro("backfill", part(company, tmp_path / "a", lambda _, time: time < split), *scoring)
    page = new_page(serve(workdir).address)
    open_alert(page, workdir, "DEMO0001")
    fill_in(page, "Suppress alerts like this", "The known cause", "the backup")
    press(page, "Suppress")
    earlier = len(alerts_of(workdir, "DEMO0001"))

    conro("replay", part(company, tmp_path / "b", lambda _, time: time >= split))
    conro("stream", *scoring, "--until-caught-up")
    wait_for(lambda: "DEMO0007" in queue(page))
    published = conro("tail", "--json", "--no-follow").out
    open_alert(page, workdir, "DEMO0001")
    states = page.locator("#case .alerts .tag").all_inner_texts()[earlier:]
    later = [alert["finding_info"]["uid"] for alert in alerts_of(workdir, "DEMO0001")[earlier:]]
    assert "suppressed" in states
    assert [id_ in published for id_ in later] == [state != "suppressed" for state in states]

    open_alert(page, workdir, "DEMO0007")
    verdict = {"alert": id_of_alert(workdir, "DEMO0007"), "verdict": "malicious", "by": "the SIEM"}
    with Broker(kafka) as broker:
        broker.create(["labels"])
        broker.publish("labels", [(None, json.dumps(verdict).encode())])
    conro("stream", "--workdir", workdir, "--until-caught-up")
    press(page, "Benign")
    assert "the SIEM marked the alert" in text_of(page)
    assert queue(page, "state=malicious") == ["DEMO0007"]


def test_the_page_on_a_workdir_in_s3(s3, office, serve, new_page):  # noqa: F811
    location = f"{s3}/office"
    for path in office.rglob("*.*"):
        name = str(path.relative_to(office))
        if not name.startswith("sessions/") or "sessions/2025-03-10" < name < "sessions/2025-03-15":
            put(locate(f"{location}/{name}"), path.read_bytes())
    page = new_page(serve(location).address)
    assert queue(page, "watched=1") == ["DEMO0007"]
    follow(page, "Queue")
    follow(page, "DEMO0009")
    assert "600 files downloaded" in text_of(page, "#timeline")
    press(page, "Malicious")
    follow(page, "DEMO0009")
    assert "600 (1.2 GB)" in text_of(page, "#amounts")
    page.goto("/search?q=cv.pdf")
    assert "1 event of 1 person" in text_of(page)
    assert [one.verdict for one in decisions(Workdir.at(location))] == ["malicious"]
    assert verify(Workdir.at(location)).faults == []
