"""Cases that need `make flink` around them. test_flink.py sees to that."""

import os
import shlex
import socket

from tests.support import alert_ids, assert_same_outcome, conro

FLINK = ["--", *shlex.split(os.environ["FLINK_OPTIONS"])]


def test_there_is_no_network_but_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


def test_a_stream_gives_the_embedded_result(company, tmp_path, spawn):
    conro("replay", company.logs, "--partitions", 2)
    stream = spawn("stream", "--workdir", tmp_path / "w", "--model", company.reference, "--until-caught-up", *FLINK)
    assert stream.wait(300) == 0, stream.err()
    assert stream.out().startswith(f"{len(company.records):,} records read = ")
    assert_same_outcome(tmp_path / "w", company.reference)
    assert len(conro("tail", "--json", "--no-follow").out.splitlines()) == len(alert_ids(company.reference))
