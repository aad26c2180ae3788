"""What is delivered, and when: through restarts, outages and a running stream."""

import json
import time

import jsonschema
import pytest
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from conro.pipeline.delivery import destination
from conro.store.alerts.deliveries import destination_health
from conro.store.triage.suppressions import add_suppression, propose
from conro.store.workdir import Workdir
from tests.pipeline.deliveries import Office, alert
from tests.pipeline.servers import web_server
from tests.support import MONDAY, conro, json_lines, refused, wait_for


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


@pytest.fixture
def hook():
    with web_server() as server:
        server.settings = {"kind": "webhook", "url": server.url}
        server.taken = lambda: [got.headers["Idempotency-Key"] for got in server.requests if got.status == 200]
        yield server


def test_each_revision_goes_once_and_a_restart_resumes(office, hook):
    office.start(hook=hook.settings)
    office.raise_alerts(alert("a"), alert("b"))
    assert "hook: 2 sent, 0 waiting" in office.deliver().out
    office.raise_alerts(alert("a", revision=2))
    office.deliver()
    office.deliver()
    assert hook.taken() == ["a:1", "b:1", "a:2"]


def test_the_least_severity_applies_until_a_destination_has_heard_of_an_alert(office, hook):
    office.start(hook=hook.settings | {"least_severity": "High"})
    office.raise_alerts(alert("low", 2), alert("rises", 3), alert("rises", 4, revision=2))
    office.deliver()
    office.raise_alerts(
        alert("rises", 2, revision=3, closed_as="withdrawn"), alert("low", 4, revision=2, closed_as="merged")
    )
    office.deliver()
    office.start(hook=hook.settings)  # A lower bar does not bring up what was passed over.
    assert hook.taken() == ["rises:2", "rises:3"]


def test_people_are_told_again_only_of_a_rise_in_severity_and_of_the_close(office, hook):
    office.start(chat={"kind": "apprise", "url_file": office.secret(hook.url.replace("http", "json"))})
    for revision, severity in enumerate([2, 2, 4, 3, 4], 1):
        office.raise_alerts(alert("a", severity, revision=revision, evidence={"revision": revision, "added": 0}))
        office.deliver()
    office.raise_alerts(alert("a", 2, revision=6, closed_as="withdrawn"))
    office.deliver()
    titles = [json.loads(request.body)["title"] for request in hook.requests]
    assert [title.split()[-2:] for title in titles] == [["low", "severity"], ["high", "severity"], ["as", "withdrawn"]]


def test_a_suppressed_alert_is_not_sent(office, hook):
    office.start(hook=hook.settings)
    office.raise_alerts(alert("aaaaaa"))
    add_suppression(office.workdir, propose(alert("aaaaaa"), MONDAY + 1, "the weekly backup", "an analyst"))
    office.raise_alerts(alert("other", user="U2"))
    office.deliver()
    assert hook.taken() == ["other:1"]


def test_backfills_and_earlier_alerts_notify_nobody_unless_asked(office, hook):
    office.raise_alerts(alert("earlier"))
    office.start(hook=hook.settings)
    office.raise_alerts(alert("old", origin="backfill"))
    office.deliver()
    assert hook.taken() == []
    office.deliver("--history")
    office.deliver("--history")
    assert hook.taken() == ["earlier:1", "old:1"]
    office.raise_alerts(alert("wanted", origin="backfill"))
    office.start(hook=hook.settings | {"backfill": True})
    assert hook.taken()[2:] == ["wanted:1"]


def test_a_refusing_or_hanging_destination_is_reported_and_holds_up_no_other(office, hook, monkeypatch):
    monkeypatch.setattr(destination, "TIMEOUT_SECONDS", 0.5)
    with web_server() as other:
        office.start(hook=hook.settings, other={"kind": "webhook", "url": other.url})
        office.raise_alerts(alert("a"), alert("b"))
        for reply, reason in ((503, {}), "503 Service Unavailable"), ((302, {}), "302 Found"), (None, "no answer"):
            hook.answer = lambda _, reply=reply: reply
            assert reason in office.deliver(status=1).err
            failing, working = destination_health(office.workdir)
            assert (failing.waiting, working.waiting, working.warning) == (2, 0, None)
            assert reason in failing.warning
        assert len(other.requests) == 2
        hook.answer = lambda _: (200, {})
        office.deliver()
    assert hook.taken() == ["a:1", "b:1"]
    assert [health.warning for health in destination_health(office.workdir)] == [None, None]


def test_a_running_delivery_retries_goes_round_a_refused_alert_and_survives_a_kill(office, hook, spawn):
    office.start(hook=hook.settings)
    hook.answer = lambda request: (400 if request.headers["Idempotency-Key"] == "a:1" else 200, {})
    office.raise_alerts(alert("a"), alert("a", revision=2), alert("b"))
    running = spawn(*office.arguments)
    wait_for(lambda: hook.taken() == ["b:1"])
    assert "another process" in office.deliver(status=1).err
    hook.answer = lambda _: (200, {})
    wait_for(lambda: "works again" in running.err())
    assert hook.taken() == ["b:1", "a:1", "a:2"]

    hook.answer = lambda _: None
    office.raise_alerts(alert("c"))
    wait_for(lambda: hook.requests[-1].status is None)
    running.kill()
    running.wait()
    hook.answer = lambda _: (200, {})
    office.deliver()
    assert hook.taken()[3:] == ["c:1"]


def test_a_delivery_that_has_died_gets_a_warning(office, hook, monkeypatch):
    office.start(hook=hook.settings)
    (health,) = destination_health(office.workdir)
    health.stopped = False
    assert health.warning is None
    monkeypatch.setattr(time, "time", lambda: health.at / 1000 + 600)
    assert "not running" in health.warning


def test_a_stream_delivers_valid_findings_while_another_destination_hangs(windows, office, hook, monkeypatch, tmp_path):
    monkeypatch.setattr(destination, "TIMEOUT_SECONDS", 1)
    workdir = tmp_path / "streamed"
    with web_server(answer=lambda _: None) as hanging:
        office.configure(hook=hook.settings, slow={"kind": "webhook", "url": hanging.url})
        settings = windows.settings.read_text().replace("people.csv", str(windows.settings.with_name("people.csv")))
        office.config.write_text(settings + office.config.read_text())
        following = "--follow", windows.logs, "--model", windows.reference, "--until-caught-up"
        ran = conro("stream", "--workdir", workdir, *following, "--config", office.config)
    raised = [finding["metadata"]["uid"] for finding in json_lines(workdir, "alerts")]
    assert raised
    assert sorted(hook.taken()) == sorted(raised)
    assert "cannot deliver to slow: no answer" in ran.err
    assert [health.waiting for health in destination_health(Workdir.at(workdir))] == [0, len(raised)]

    conro("deliver", "--test", "--to", "hook", "--config", office.config)
    real, trial = (json.loads(hook.requests[number].body) for number in (0, -1))
    user = real["evidences"][0]["user"]
    assert user["full_name"]
    assert real["finding_info"]["src_url"] == f"https://conro.corp.example/alerts/{real['finding_info']['uid']}"
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(real["metadata"]["version"]))
    for finding in real, trial:
        jsonschema.validate(finding, schema.get_class_schema("detection_finding", ["security_control"]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "pigeon", "url": "https://a.example"}, "destinations.siem.kind"),
        ({"kind": "webhook"}, "give one of url"),
        ({"kind": "webhook", "url": "https://me:s3cret@a.example"}, "this URL is a secret"),
        ({"kind": "apprise", "url": "slack://s3cret"}, "this URL is a secret"),
        ({"kind": "webhook", "url": "https://a.example", "token": "s3cret"}, "token: there is no such setting"),
        ({"kind": "webhook", "url": "http://a.example/s3cret"}, "in the clear"),
        ({"kind": "webhook", "url": "https://a.example", "show_names": False}, "only for the kinds apprise"),
        ({"kind": "splunk", "url": "https://a.example", "token_variable": "NO_SUCH_TOKEN"}, "holds nothing"),
        ({"kind": "syslog", "url": "udp://a.example"}, "tls://HOST:PORT"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(office, settings, message):
    office.configure(siem=settings)
    error = refused(*office.arguments, "--no-follow")
    assert message in error
    assert "s3cret" not in error
