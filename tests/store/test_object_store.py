"""A workdir on s3://, against moto's server on loopback."""

import json
import time
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

from conro.sessionizer.errors import ConroError
from conro.store.files import locks
from conro.store.files.locations import listing, locate, put
from conro.store.files.objects import ObjectPath
from deploy.java import free_port
from tests.support import NOON, alert_ids, assert_same_outcome, conro, part, wait_for


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    variables = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ALLOW_HTTP": "true", "EC2_METADATA_DISABLED": "true"}
    variables |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    with pytest.MonkeyPatch.context() as patched:
        for name, value in variables.items():
            patched.setenv(f"AWS_{name}", value)
        # A process keeps one client for each bucket, so every server needs a bucket of another name.
        boto3.client("s3").create_bucket(Bucket=f"bucket-{port}")
        yield f"s3://bucket-{port}"
    server.stop()


def test_the_whole_round(company, tmp_path, s3):
    workdir = "--workdir", f"{s3}/w"
    conro("train", company.logs, *workdir, "--labels", company.labels)
    for path in part(company, tmp_path / "a", lambda _, time: time < NOON).iterdir():
        put(locate(f"{s3}/logs/{path.name}"), path.read_bytes())
    for _ in range(2):
        conro("backfill", f"{s3}/logs", *workdir)
    conro(
        "stream", *workdir, "--follow", part(company, tmp_path / "b", lambda _, time: time >= NOON), "--until-caught-up"
    )
    for path in listing(locate(f"{s3}/w"), "*/*/*"):
        put(tmp_path / Path(path.key), path.read_bytes())
    assert_same_outcome(tmp_path / "w", company.reference)
    assert len(conro("tail", *workdir, "--no-follow", "--json").out.splitlines()) == len(alert_ids(company.reference))
    conro("label", "malicious", alert_ids(company.reference)[0], *workdir)
    assert "was promoted" in conro("models", "refit", *workdir).out
    assert "current" in conro("models", *workdir).out
    assert json.loads(conro("evaluate", *workdir, "--labels", company.labels, "--json").out)["insiders_caught"] == 3


def test_a_lease_is_renewed_excludes_others_and_expires_with_its_holder(s3, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    path = locate(f"{s3}/lease")
    with locks.locked(path, "busy") as lease:
        time.sleep(2)
        lease.check()
        assert locks.is_locked(path)
        lease._released.set()  # as if its process had frozen
        with locks.locked(path), pytest.raises(ConroError, match="ran out"):
            lease.check()
    assert not locks.is_locked(path)


@pytest.mark.parametrize("lost_reply", [1, 2], ids=["taking", "renewing"])
def test_a_lease_survives_a_write_whose_reply_is_lost(s3, monkeypatch, lost_reply):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    write = ObjectPath.write
    writes = []

    def losing_a_reply(path, *arguments):
        writes.append(write(path, *arguments))
        if len(writes) == lost_reply:
            return write(path, *arguments)  # The client tries again, and finds the object changed.
        return writes[-1]

    monkeypatch.setattr(ObjectPath, "write", losing_a_reply)
    path = locate(f"{s3}/lease-{lost_reply}")
    with locks.locked(path, "busy") as lease:
        wait_for(lambda: len(writes) >= 6, 20)
        lease.check()
    assert not locks.is_locked(path)
