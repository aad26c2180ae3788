"""TLS and SASL, on a real broker of their own."""

import base64
import json
import pickle
import time
from contextlib import closing
from functools import partial
from urllib.parse import parse_qs, urlsplit

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from conro.console.settings import load_settings
from conro.pipeline.kafka import broker as broker_module
from conro.pipeline.kafka.alert_topic import follow_topic
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.login import Login
from deploy.java import free_port
from deploy.local_kafka import start_kafka
from tests.pipeline.servers import make_certificate, web_server
from tests.support import assert_same_outcome, conro, refused

PASSWORD = "made-up-for-this-test"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = make_certificate(tmp_path_factory.mktemp("secured"))
    plain, tls, sasl = (free_port() for _ in range(3))
    (folder / "both").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    login = "org.apache.kafka.common.security.{} required {};".format
    settings = {
        "listeners": f"PLAINTEXT://127.0.0.1:{plain},SSL://127.0.0.1:{tls},SASL_SSL://127.0.0.1:{sasl}",
        **{f"ssl.{store}.type": "PEM" for store in ("keystore", "truststore")},
        "ssl.keystore.location": folder / "both",
        "ssl.truststore.location": folder / "cert",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": login(
            "oauthbearer.OAuthBearerLoginModule", 'unsecuredLoginStringClaim_sub="broker"'
        ),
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


def unsigned_token(seconds=3600):
    """What the broker's own validator for tests accepts."""
    parts = {"alg": "none"}, {"sub": "conro", "iat": int(time.time()), "exp": int(time.time()) + seconds}
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def assert_both_clients_get_in():
    kafka = load_settings(None).kafka()
    with Broker(kafka) as broker:
        broker.create(["alerts"])
        broker.publish("alerts", [(None, b"written")])
    with closing(follow_topic(kafka, from_start=True, must_exist=True)) as arrivals:
        assert next(arrivals) == [b"written"]


def test_a_bearer_token_from_a_file(secured, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text(unsigned_token() + "\n")
    connect(monkeypatch, secured, "SASL_SSL", sasl_mechanism="oauthbearer", sasl_password_file=token, topic_prefix="a.")
    assert_both_clients_get_in()
    monkeypatch.setattr(broker_module, "CONNECT_MS", 2000)
    token.write_text(unsigned_token(seconds=-600))
    assert "cannot reach Kafka" in refused("tail", "--no-follow", status=1)


def test_bearer_tokens_from_an_identity_provider(secured, monkeypatch):
    def grant(request):
        if request.headers["Authorization"] != "Basic " + base64.b64encode(f"conro:{PASSWORD}".encode()).decode():
            return 401, {"error": "invalid_client"}
        return 200, {"access_token": unsigned_token(), "token_type": "Bearer", "expires_in": 3600}

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(secured[0] / "cert"))
    with web_server(secured[0], grant) as provider:
        oauth = {"token_url": provider.url, "scope": "kafka", "extensions": '{"logicalCluster": "lkc-1"}'}
        settings = {f"sasl_oauth_{name}": value for name, value in oauth.items()}
        settings |= {"sasl_mechanism": "OAUTHBEARER", "sasl_username": "conro", "sasl_password": PASSWORD}
        connect(monkeypatch, secured, "SASL_SSL", **settings, topic_prefix="b.")
        assert_both_clients_get_in()
        assert [request.body for request in provider.requests] == [b"grant_type=client_credentials&scope=kafka"] * 2

        tokens = Login(load_settings(None).kafka()).consumer_options()["sasl_oauth_token_provider"]
        first = tokens.token()
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda now=time.time(): now + 2000)  # noqa: B008
            assert tokens.token() != first

        monkeypatch.setenv("CONRO_SASL_PASSWORD", "a-wrong-secret")
        error = refused("tail", "--no-follow", status=1)
    assert "cannot get a token" in error
    assert "a-wrong-secret" not in error


def test_a_password_from_secret_manager(secured, monkeypatch):
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import secretmanager

    def access(request):
        if not request.path.startswith("/v1/projects/p/secrets/kafka/versions/latest:access"):
            return 404, {"error": {"code": 404, "message": "no such secret"}}
        return 200, {"payload": {"data": base64.b64encode(PASSWORD.encode()).decode()}}

    with web_server(answer=access) as service:
        local = {
            "credentials": AnonymousCredentials(),
            "transport": "rest",
            "client_options": {"api_endpoint": service.url},
        }
        client = partial(secretmanager.SecretManagerServiceClient, **local)
        monkeypatch.setattr(secretmanager, "SecretManagerServiceClient", client)
        settings = {"sasl_mechanism": "PLAIN", "sasl_username": "conro", "topic_prefix": "c."}
        connect(monkeypatch, secured, "SASL_SSL", **settings, sasl_password_secret="projects/p/secrets/kafka")
        assert_both_clients_get_in()
        monkeypatch.setenv("CONRO_SASL_PASSWORD_SECRET", "projects/p/secrets/other")
        assert "cannot read projects/p/secrets/other" in refused("tail", "--no-follow", status=1)


def test_msk_gets_a_request_signed_with_the_aws_credentials(monkeypatch):
    """Only MSK can check the signature, so this looks at the token that each client would present."""
    for name, value in ("ACCESS_KEY_ID", "test"), ("SECRET_ACCESS_KEY", "test"), ("EC2_METADATA_DISABLED", "true"):
        monkeypatch.setenv(f"AWS_{name}", value)
    settings = {"security_protocol": "SASL_SSL", "sasl_mechanism": "AWS_MSK_IAM", "aws_region": "eu-west-1"}
    login = Login(load_settings(None, brokers="127.0.0.1:9098", **settings).kafka())
    token, expires, *_ = login.producer_options()["oauth_cb"](None)
    assert login.consumer_options()["sasl_oauth_token_provider"].token() == token
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token + "==").decode()).query)
    assert query["Action"] == ["kafka-cluster:Connect"]
    assert query["X-Amz-Credential"][0].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert expires == pytest.approx(time.time() + 900, abs=60)
