"""TLS and SASL, on a real broker of their own."""

import pickle
import subprocess
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from conro.console.settings import load_settings
from conro.pipeline.kafka import broker as broker_module
from deploy.java import free_port
from deploy.local_kafka import start_kafka
from tests.support import assert_same_outcome, conro, refused

PASSWORD = "made-up-for-this-test"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, (plain, tls, sasl) = tmp_path_factory.mktemp("secured"), (free_port() for _ in range(3))
    certificate = f"-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout {folder}/key -out {folder}/cert"
    subprocess.run(
        f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 {certificate}".split(), check=True, capture_output=True
    )
    (folder / "both").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    login = "org.apache.kafka.common.security.{} required {};".format
    settings = {
        "listeners": f"PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls},SASL_SSL://127.0.0.1:{sasl}",
        **{f"ssl.{store}.type": "PEM" for store in ("keystore", "truststore")},
        "ssl.keystore.location": folder / "both",
        "ssl.truststore.location": folder / "cert",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login("plain.PlainLoginModule", f'user_conro="{PASSWORD}"'),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login("scram.ScramLoginModule", ""),
    }
    with closing(start_kafka(folder, plain, settings)):
        with KafkaAdminClient(bootstrap_servers=f"127.0.0.1:{plain}") as admin:
            admin.alter_user_scram_credentials(
                [UserScramCredentialUpsertion("conro", ScramMechanism.SCRAM_SHA_512, PASSWORD)]
            )
        yield folder, {"SSL": tls, "SASL_SSL": sasl}


def connect(monkeypatch, secured, protocol, **settings):
    folder, ports = secured
    settings = {
        "brokers": f"127.0.0.1:{ports[protocol]}",
        "security_protocol": protocol,
        "ssl_cafile": folder / "cert",
    } | settings
    for name, value in settings.items():
        monkeypatch.setenv(f"CONRO_{name.upper()}", str(value))


@pytest.mark.parametrize("way", ["certificate", "PLAIN", "SCRAM-SHA-512"])
def test_each_way_in(company, tmp_path, secured, monkeypatch, way):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    settings = {
        "certificate": {"protocol": "SSL", "ssl_certfile": secured[0] / "cert", "ssl_keyfile": secured[0] / "key"},
        "PLAIN": {"protocol": "SASL_SSL", "sasl_mechanism": way, "sasl_password": PASSWORD},
        "SCRAM-SHA-512": {"protocol": "SASL_SSL", "sasl_mechanism": way, "sasl_password_file": tmp_path / "password"},
    }
    connect(monkeypatch, secured, **settings[way], sasl_username="conro", topic_prefix=f"{way}.")
    conro("replay", company.logs)
    conro("stream", "--workdir", tmp_path / "w", "--model", company.reference, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)
    assert PASSWORD.encode() not in pickle.dumps(load_settings(None).kafka())  # which goes into the job graph


def test_a_wrong_password_and_an_unknown_certificate_are_refused(secured, monkeypatch):
    monkeypatch.setattr(broker_module, "CONNECT_MS", 2000)
    connect(monkeypatch, secured, "SASL_SSL", sasl_mechanism="PLAIN", sasl_username="conro", sasl_password="wrong")
    assert "cannot reach Kafka" in refused("tail", "--no-follow", status=1)
    monkeypatch.setenv("CONRO_SASL_PASSWORD", PASSWORD)
    monkeypatch.delenv("CONRO_SSL_CAFILE")
    assert "cannot reach Kafka" in refused("tail", "--no-follow", status=1)
