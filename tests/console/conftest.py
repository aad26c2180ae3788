import shutil
from datetime import datetime, time, timedelta

import pytest

from conro.console.demo.exports import write_directory
from conro.console.demo.insiders import job_hunt, keylogger, mail_home, night_theft
from conro.console.demo.organisation import FIRST_DAY, Plot, hire, live, write_lines, write_logs
from tests.support import conro


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    """A workdir with a directory, a watchlist and six plots."""
    folder = tmp_path_factory.mktemp("office")
    plots = [Plot(1, 85, night_theft), Plot(4, 100, job_hunt), Plot(7, 158, night_theft), Plot(8, 160, job_hunt)]
    staff = hire(40, seed=0)
    records, labels = live(staff, 210, [*plots, Plot(10, 176, keylogger), Plot(13, 185, mail_home)])
    today = datetime.combine(FIRST_DAY + timedelta(150), time())
    write_logs(folder / "history", (record for record in records if record.time < today))
    write_logs(folder / "all", records)
    for logs in "history", "all":
        write_directory(folder / logs / "directory.csv", staff)
    write_lines(folder / "known.csv", [labels[0], *(line for line in labels[1:] if line.split(",")[1] < str(today))])
    conro("train", folder / "history", "--workdir", folder / "w", "--labels", folder / "known.csv")
    write_lines(folder / "w/watchlist.csv", ["user,notice_given,last_day", "DEMO0008,2025-07-08,2025-08-01"])
    conro("backfill", folder / "all", "--workdir", folder / "w")
    return folder / "w"


@pytest.fixture
def workdir(office, tmp_path):
    """A copy of the office's, to be changed."""
    return shutil.copytree(office, tmp_path / "w")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `conro demo` printed, with its `workdir`."""
    ran = conro("demo", "--workdir", workdir := tmp_path_factory.mktemp("demo") / "w")
    ran.workdir = workdir
    return ran
