import gzip
import signal

from tests.support import assert_same_outcome, conro, stored, wait_for


def test_growing_and_rotated_files_are_each_read_once(company, tmp_path, spawn):
    (logs := tmp_path / "logs").mkdir()
    arguments = "stream", "--workdir", tmp_path / "w", "--follow", logs, "--model", company.reference
    texts = {path.name: path.read_bytes() for path in company.logs.iterdir()}
    for name, text in texts.items():
        (logs / name).write_bytes(text[: len(text) // 2])  # in the middle of a line
    stream = spawn(*arguments)
    wait_for(lambda: any((tmp_path / "w").glob("sessions/*/*.parquet")))
    stream.send_signal(signal.SIGTERM)
    assert stream.wait(60) == 0
    assert "+ 0 rejected" in stream.out()
    assert 0 < len(stored(tmp_path / "w")) < len(stored(company.reference))

    for name, text in texts.items():
        cut = text.index(b"\n", len(text) * 3 // 4) + 1
        (logs / f"{name}.1.gz").write_bytes(gzip.compress(text[:cut]))
        (logs / name).write_bytes(text[: text.index(b"\n") + 1] + text[cut:])
    assert "0 duplicates + 0 rejected" in conro(*arguments, "--until-caught-up").out
    assert_same_outcome(tmp_path / "w", company.reference)


def test_cumulative_exports_beside_a_bad_file_and_what_the_stream_logs(company, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for path in company.logs.iterdir():
        header, *rows = path.read_bytes().splitlines(keepends=True)
        for third in 1, 2, 3:
            export = b"".join([header, b"\n", *rows[: len(rows) * third // 3]])
            (logs / f"{path.stem}-{third}.csv").write_bytes(export)
    (logs / "http-4.csv.gz").write_bytes(gzip.compress(b"id,date,user,pc,url,content\n")[:-12])
    (logs / "logon-4.csv").write_text("id,date,user,pc,activity\n{X},never,DEMO0001,PC-0001,Logon\n")
    ran = conro(
        "stream", "--workdir", tmp_path / "w", "--follow", logs, "--model", company.reference, "--until-caught-up"
    )
    assert "0 duplicates + 1 rejected" in ran.out
    assert_same_outcome(tmp_path / "w", company.reference)
    for line in "INFO starting: reading", "WARNING set aside", "WARNING 1 more records were rejected", "records read, ":
        assert line in ran.err
    assert "http-4.csv.gz" in conro("status", "--workdir", tmp_path / "w").out
    assert "DEMO0" not in ran.err
    assert "never" not in ran.err
