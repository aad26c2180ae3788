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
