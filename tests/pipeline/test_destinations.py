"""What each kind of destination receives: from stand-ins for web services, a real rsyslog and a real mail server."""

import email.policy
import json
import os
import shutil
import socket
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from hypothesis import given
from hypothesis import strategies as st

from conro.pipeline.delivery import destination
from conro.pipeline.delivery.chat import defused
from conro.pipeline.delivery.syslog import message_of
from conro.sessionizer.identity.directory import Directory
from conro.store.state.directory import remember_directory
from conro.store.triage.pseudonyms import Pseudonyms
from deploy.java import Server, free_port, listening
from tests.pipeline.deliveries import Office, alert
from tests.pipeline.servers import make_certificate, server_context, web_server
from tests.support import MONDAY, conro, wait_for

AWKWARD = "opened <!channel> @everyone [here](https://leak.example)\r\nBcc: x@corp.example\n<13>1 - - - - - - forged"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def office(tmp_path):
    made = Office(tmp_path)
    people = {"U1": {"name": "Dana One\r\nBcc: x@corp.example", "department": "Legal"}}
    remember_directory(made.workdir, Directory(users={"U1": "U1"}, people=people))
    return made


def test_splunk_gets_an_event_in_its_collectors_envelope(office, certificate):
    with web_server(certificate) as splunk:
        settings = {"kind": "splunk", "url": splunk.url, "token_file": office.secret("1234-abcd"), "index": "security"}
        office.start(siem=settings)
        office.raise_alerts(alert("a"))
        assert "certificate verify failed" in office.deliver(status=1).err
        office.start(siem=settings | {"ca_file": certificate / "cert"})
    (request,) = splunk.requests
    assert (request.method, request.path) == ("POST", "/services/collector/event")
    assert request.headers["Authorization"] == "Splunk 1234-abcd"
    envelope = json.loads(request.body)
    assert envelope.pop("event")["evidences"][0]["user"]["groups"] == [{"type": "department", "name": "Legal"}]
    assert envelope == {"time": MONDAY / 1000, "source": "conro", "sourcetype": "conro:alert", "index": "security"}


def test_elasticsearch_gets_a_document_for_each_revision_and_a_repeat_is_no_failure(office, monkeypatch):
    monkeypatch.setenv("ELASTIC_KEY", "a2V5")
    with web_server(answer=lambda request: (409 if request.path.endswith("1") else 201, {})) as elastic:
        office.start(siem={"kind": "elasticsearch", "url": elastic.url + "/", "token_variable": "ELASTIC_KEY"})
        office.raise_alerts(alert("a"), alert("a", revision=2))
        assert "2 sent" in office.deliver().out
    assert [(got.method, got.path) for got in elastic.requests] == [
        ("PUT", "/conro-alerts/_create/a%3A1"),
        ("PUT", "/conro-alerts/_create/a%3A2"),
    ]
    assert elastic.requests[0].headers["Authorization"] == "ApiKey a2V5"
    assert json.loads(elastic.requests[0].body)["@timestamp"] == "2024-01-01T00:00:00.000+00:00"


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("apprise", "json")])
def test_a_failure_shows_no_secret(office, kind, scheme):
    office.start(hook={"kind": kind, "url_file": office.secret(f"{scheme}://127.0.0.1:{free_port()}/s3cret")})
    office.raise_alerts(alert("a"))
    shown = office.deliver(status=1).err + conro("deliver", "--test", "--config", office.config, status=1).err
    assert shown.count("error: cannot deliver to hook") == 2
    stored = b"".join(path.read_bytes() for path in office.workdir.root.rglob("*") if path.is_file())
    assert "s3cret" not in shown + stored.decode()


def test_rsyslog_gets_one_line_for_each_alert_once_it_is_up(office, certificate, tmp_path):
    rsyslogd = shutil.which("rsyslogd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not rsyslogd:
        pytest.skip("rsyslog and rsyslog-gnutls are not installed")
    port, received = free_port(), tmp_path / "received"
    (tmp_path / "rsyslog.conf").write_text(f"""
        global(workDirectory="{tmp_path}" defaultNetstreamDriverCAFile="{certificate}/cert"
               defaultNetstreamDriverCertFile="{certificate}/cert" defaultNetstreamDriverKeyFile="{certificate}/key")
        module(load="imtcp" streamDriver.name="gtls" streamDriver.mode="1" streamDriver.authMode="x509/certvalid")
        template(name="fields" type="string" string="%app-name% %syslogseverity-text% %msg%\\n")
        ruleset(name="tls") {{ action(type="omfile" file="{received}" template="fields") }}
        input(type="imtcp" address="127.0.0.1" port="{port}" ruleset="tls")
    """)
    settings = {"kind": "syslog", "url": f"tls://127.0.0.1:{port}", "ca_file": certificate / "cert"}
    office.start(siem=settings)
    office.raise_alerts(alert("a", reason=AWKWARD), alert("b", 4, reason="é" * 9000 + AWKWARD))
    assert "Connection refused" in office.deliver(status=1).err
    command = [rsyslogd, "-n", "-f", str(tmp_path / "rsyslog.conf"), "-i", str(tmp_path / "pid")]
    with closing(Server(command, tmp_path / "rsyslog.log", lambda: listening(port))):
        assert "0 sent, 2 waiting" in office.deliver(status=1).out  # It wants a client's certificate.
        office.start(siem=settings | {"cert_file": certificate / "cert", "key_file": certificate / "key"})
        wait_for(lambda: received.exists() and received.read_text().count("\n") >= 2, 20)
    first, second = sorted((line.split(" ", 2) for line in received.read_text().splitlines()), reverse=True)
    assert (first[:2], second[:2]) == (["conro", "warning"], ["conro", "err"])
    assert json.loads(first[2])["unmapped"]["reasons"][0]["text"] == AWKWARD
    assert json.loads(second[2])["unmapped"]["shortened"]


def test_a_syslog_server_that_takes_the_connection_and_hangs_is_a_failure(office, certificate, monkeypatch):
    monkeypatch.setattr(destination, "TIMEOUT_SECONDS", 0.5)
    accepted = []
    with server_context(certificate).wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True) as server:
        threading.Thread(target=lambda: accepted.append(server.accept()[0]), daemon=True).start()
        office.start(
            siem={"kind": "syslog", "url": f"127.0.0.1:{server.getsockname()[1]}", "ca_file": certificate / "cert"}
        )
        office.raise_alerts(alert("a"))
        assert "no answer" in office.deliver(status=1).err
        accepted[0].close()


@given(st.text(max_size=20), st.sampled_from([1, 100, 2000]), st.integers(1, 40))
def test_any_alert_is_one_syslog_message_of_at_most_8_kb(text, repeats, reasons):
    finding = alert("a", user=text * repeats, reason=text * repeats)
    finding["unmapped"]["reasons"] *= reasons
    message = message_of(finding)
    assert len(message) < 8000
    assert message.decode("ascii").isprintable()
    assert json.loads(message.partition(b" alert - ")[2])["metadata"]["uid"] == "a:1"


def test_mail_has_a_pseudonym_and_the_link_unless_names_are_asked_for(office):
    mails = []
    answer = "451 try again later"

    async def take(server, session, envelope):
        if answer.startswith("250"):
            mails.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return answer

    server = Controller(SimpleNamespace(handle_DATA=take), "127.0.0.1", port := free_port())
    server.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=conro@corp.example&to=soc@corp.example&format=text"
        settings = {"kind": "apprise", "url_file": office.secret(url)}
        office.start(masked=settings, named=settings | {"show_names": True})
        office.raise_alerts(alert("a", reason=AWKWARD))
        office.deliver("--to", "masked", status=1)
        answer = "250 taken"
        office.deliver("--to", "masked")
        office.deliver("--to", "named")
    finally:
        server.stop()
    (_, masked), (recipients, named) = mails
    assert masked["Subject"] == f"conro: new alert on Person {Pseudonyms(office.workdir).tag('U1')}, medium severity"
    assert "https://conro.corp.example/alerts/a" in masked.get_content()
    assert not any(word in masked.get_content() for word in ("U1", "Dana", "Legal", "PC-1", "opened"))
    assert recipients == ["soc@corp.example"]
    assert named["Bcc"] is None
    assert "Dana One" in named["Subject"]
    assert "(U1, Legal)" in named["Subject"]
    assert "- opened (!channel) (at)everyone" in named.get_content()


def test_chat_gets_no_mention_and_no_link_but_the_cases(office):
    with web_server() as chat:
        url = chat.url.replace("http", "mmost") + "/token"
        office.start(chat={"kind": "apprise", "url_file": office.secret(url), "show_names": True})
        office.raise_alerts(alert("a", reason=AWKWARD))
        office.deliver()
    (request,) = chat.requests
    text = json.loads(request.body)["text"]
    assert "opened" in text
    assert not set(text) & set("@<>[]")
    assert text.count("https://") == 1
    assert "leak.example" not in text


@given(st.text() | st.text("@<>&#!;[]()\r\n\u2028=?:/.a"))
def test_defused_text_is_one_line_with_no_markup(text):
    line = defused(text)
    assert line.isprintable()
    assert not set(line) & set("@<>&[]`")
    assert "=?" not in line
