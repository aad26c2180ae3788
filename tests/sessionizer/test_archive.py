import bz2
import gzip
import lzma
import tarfile

import pytest

from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.reading import archive as archive_module
from conro.sessionizer.reading.parser import Parser
from tests.support import at, read_archive

HEADER = "id,date,user,pc,activity\n"
ROWS = "{1},01/02/2024 08:00:00,U1,PC-1,Logon\n{2},01/02/2024 17:00:00,U1,PC-1,Logoff\n"
CLEAN = HEADER + ROWS


def folder(path, **files):
    path.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (path / name.replace("_", ".")).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "files",
    [
        {"logon_csv": "\ufeff" + CLEAN.replace("\n", "\r\n")},
        *({"logon_csv": CLEAN.encode(encoding)} for encoding in ("utf-16", "utf-16-le", "utf-16-be")),
        {"logon_csv": HEADER + ROWS.replace("\n", ",\n")},
        {"logon_csv": CLEAN.replace(",", ";")},
        {"logon_csv": CLEAN.replace(",", "\t")},
        {"logon_csv": CLEAN.replace(",", ", ")},
        {"Logon_CSV": CLEAN.upper()},
        {"logon_csv": ROWS},
        {"logon_csv": ROWS.replace(",", ";").rstrip()},
        {"logon_csv": "Logons, January\n\n" + HEADER + "\n,,,,\n" + ROWS + "\n"},
        {"logon_csv": HEADER + "".join(reversed(ROWS.splitlines(True)))},
        {"logon_csv": "".join(",".join(["x", *line.split(",")[::-1]]) + "\n" for line in CLEAN.splitlines())},
        {"logon_csv": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())},
        {"logon_csv_gz": gzip.compress(HEADER.encode()) + gzip.compress(ROWS.encode())},
        {"logon_csv_bz2": bz2.compress(CLEAN.encode())},
        {"logon_csv_xz": lzma.compress(CLEAN.encode())},
    ],
)
def test_files_as_people_save_them(tmp_path, files):
    events, rejects, _ = read_archive(folder(tmp_path / "saved", **files))
    assert events.equals(read_archive(folder(tmp_path / "clean", logon_csv=CLEAN))[0])
    assert (len(events), rejects) == (2, [])


@pytest.mark.parametrize("packing", ["", "gz", "bz2"])
def test_a_tar_archive_with_its_ldap_folder_last(tmp_path, packing):
    release = folder(tmp_path / "r3", logon_csv=CLEAN, email_csv="id,date,to,from\n{3},01/02/2024 09:00:00,a@y,Me@x\n")
    folder(tmp_path / "LDAP", dec_csv="employee_name,user_id,email\nNobody,U1,me@x\n")
    with tarfile.open(packed := tmp_path / f"r3.tar.{packing}".rstrip("."), f"w:{packing}") as tar:
        tar.add(release, "r3")
        tar.add(tmp_path / "LDAP", "../../r3/LDAP")
    events, _, archive = read_archive(packed)
    assert events["user"].to_pylist() == ["U1"] * 3
    assert archive.missing_logs == ["device", "file", "http"]


def test_a_uri(tmp_path):
    assert len(read_archive(folder(tmp_path, logon_csv=CLEAN).as_uri())[0]) == 2


def test_a_reject_has_its_line_whatever_the_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(archive_module, "BLOCK_BYTES", 50)
    _, rejects, archive = read_archive(folder(tmp_path, logon_csv=HEADER + ROWS * 3 + "\nnonsense\n" + ROWS))
    assert [(r.source, r.position, r.record) for r in rejects] == [(str(tmp_path / "logon.csv"), 9, "xxxxxxxx")]
    assert (archive.records, archive.ignored, archive.rejected) == (10, 1, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"logon_csv": CLEAN.replace("date", "when")}, r'line 1: no column named "date" \(found: id, when, user'),
        ({"logon_csv": CLEAN + "nonsense\n" * 3}, "3 of 5 records are unreadable; line 4: 1 field"),
        ({"logon_csv": CLEAN + ROWS.replace("01/02", "02/02") + ROWS.replace("01/02", "03/02")}, "set day_first"),
        ({"logon_csv": CLEAN.replace("01/02", "13/02"), "logon_txt": CLEAN}, "logon.txt: in its dates.*set day_first"),
        ({"proxy_csv": "time,user,url\n01/02/2024 08:00,U1,a.example\n"}, "set day_first"),
        ({"proxy_csv": "time,user,site\n"}, r'no column named "url" or .*setting logs.proxy.columns.url'),
        (
            {"logon_csv_bz2": bz2.compress(CLEAN.encode()) + bz2.compress((b" " * 9999 + b"\n") * 100) * 300},
            "500 times",
        ),
        ({"logon_csv_gz": gzip.compress(CLEAN.encode())[:-12]}, "logon.csv.gz: cannot be read"),
        ({"logon_csv": CLEAN.replace("\n", "\r")}, "CR alone"),
        ({"logon_csv": HEADER}, "no events"),
        ({"email_csv": "{3},01/02/2024 09:00:00,a@y,me@x\n"}, "no directory"),
        ({"notes_txt": CLEAN}, "no log found"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_archive(folder(tmp_path, **files))


def test_day_first(tmp_path):
    _, _, archive = read_archive(folder(tmp_path, logon_csv=CLEAN), Parser(Calendar(day_first=True)))
    assert archive.newest_trusted == at("17:00", day=31)


def test_a_file_may_prove_that_its_days_come_first(tmp_path):
    events, _, _ = read_archive(folder(tmp_path, logon_csv=CLEAN + ROWS.replace("01/02", "13/02")))
    assert {str(time.date()) for time in events["time"].to_pylist()} == {"2024-02-01", "2024-02-13"}


def test_a_date_that_does_not_exist_proves_nothing(tmp_path):
    events, rejects, _ = read_archive(folder(tmp_path, logon_csv=CLEAN + ROWS.replace("01/02", "31/02")))
    assert {str(time.date()) for time in events["time"].to_pylist()} == {"2024-01-02"}
    assert len(rejects) == 2


def test_no_member_of_a_tar_archive_is_written_or_followed(tmp_path):
    secret = folder(tmp_path / "outside", logon_csv=CLEAN.replace("U1", "U2")) / "logon.csv"
    with tarfile.open(packed := folder(tmp_path / "in") / "logs.tar", "w") as tar:
        tar.add(folder(tmp_path / "made", logon_csv=CLEAN) / "logon.csv", "../escaped/logon.csv")
        link = tarfile.TarInfo("logon-link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(secret)
        tar.addfile(link)
    assert set(read_archive(packed)[0]["user"].to_pylist()) == {"U1"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "made", "outside"]


def test_one_record_years_ahead_does_not_move_the_clock(tmp_path):
    _, _, archive = read_archive(folder(tmp_path, logon_csv=CLEAN + "{3},01/02/2026 08:00:00,U1,PC-1,Logon\n"))
    assert archive.newest_trusted == at("17:00", day=1)
