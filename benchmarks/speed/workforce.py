"""A made-up workforce of any size, as logs in CERT's shape and as a workdir in which everyone has a full profile."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed.bench import Bench, run
from benchmarks.timing import CONRO
from conro.console.preparation import Setup
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.resharding import new_shards
from conro.sessionizer.events import DAY, END_OF_TIME, HOUR, no_events
from conro.sessionizer.profiles.profile import KEY, REMEMBERED_DAYS, Profile
from conro.sessionizer.profiles.subjects import key_of

#: So many people have habits of their own. Any others have the habits of one of them.
ORIGINALS = 50
WORKDAY = 9 * HOUR
OWN_SITES = 40
#: One visit in thirty is to one of this many other sites.
RARE_SITES = 500_000
MAILS = 8
COPIES = 4
#: The full profiles end before day 0, and this day began some hours ago.
TODAY = 2


@dataclass(frozen=True)
class Workforce:
    """Every day each person logs on within two hours of `begins`, browses, mails and logs off. Some copy to a drive."""

    people: int
    begins: int  # the time at which day 0 begins
    visits: int = 60

    def logs(self, days: range) -> dict[str, pl.DataFrame]:
        """Return each log's rows, in order of time. `date` is in milliseconds."""
        random = np.random.default_rng(abs(days.start))
        person = np.tile(np.arange(self.people), len(days))
        start = self.begins + np.repeat(days, self.people) * DAY + random.integers(2 * HOUR, size=len(person))

        def rows(person: np.ndarray, times: np.ndarray, **fields: pl.Expr) -> pl.DataFrame:
            drawn = pl.DataFrame({"k": person, "date": times, "n": random.integers(2**60, size=len(person))})
            who = {"user": pl.format("U{}", "k"), "pc": pl.format("PC{}", "k")}
            return drawn.sort("date").select(pl.col("n").alias("id"), "date", **who, **fields)

        def at_work(count: int, of: np.ndarray, **fields: pl.Expr) -> pl.DataFrame:
            times = np.repeat(start[of], count) + random.integers(HOUR // 2, WORKDAY, size=count * of.sum())
            return rows(np.repeat(person[of], count), times, **fields)

        everyone = np.ones(len(person), bool)
        has_drive = person % 2 == 0  # So many that a drive is as ordinary among the originals as among all.
        n = pl.col("n")
        own_site = pl.col("k") % ORIGINALS * 7 + n % OWN_SITES
        site = pl.when(n // OWN_SITES % 30 == 0).then(n // 2**20 % RARE_SITES + 10_000).otherwise(own_site)
        mail = {
            "to": pl.format("u{}@corp.example", pl.col("k") % ORIGINALS + n % 5),
            "cc": pl.lit(None, pl.String),
            "bcc": pl.lit(None, pl.String),
            "from": pl.format("u{}@corp.example", "k"),
            "size": n % 50_000,
            "attachments": n % 7 // 6,
        }
        logons = rows(person, start, activity=pl.lit("Logon"))
        logoffs = rows(person, start + WORKDAY, activity=pl.lit("Logoff"))
        return {
            "logon": logons.merge_sorted(logoffs, "date"),
            "device": rows(person[has_drive], start[has_drive] + HOUR // 4, activity=pl.lit("Connect")),
            "file": at_work(COPIES, has_drive, filename=pl.format("R:\\{}.doc", n % 1000)),
            "email": at_work(MAILS, everyone, **mail),
            "http": at_work(
                self.visits, everyone, url=pl.format("https://site{}.example/a/long/path/{}.html", site, n)
            ),
        }

    def write(self, folder: Path, days: range, until: int = END_OF_TIME, late_share: float = 0) -> int:
        """Write the logs, and return the number of events. A share of them stands an hour later in its file."""
        folder.mkdir(parents=True)
        events = 0
        for log, rows in self.logs(days).items():
            delay = pl.when(pl.col("id").hash() % 1000 < 1000 * late_share).then(HOUR).otherwise(0)
            rows = rows.filter(pl.col("date") < until).sort(pl.col("date") + delay)
            rows.write_csv(folder / f"{log}.csv")
            events += len(rows)
        return events


def with_full_profiles(bench: Bench, people: int, workdir: Path) -> Workforce:
    """Make a workdir that stands before day 0, with a model and no sessions. Each profile is an original's."""
    begins, source = _originals(bench)
    with DriverState.taking(Setup.of(str(source)).job()) as driver:
        originals = {user: profile for shard in driver.shards for user, profile in shard.profiles.items()}
        habits = driver.organisation.snapshot()  # Without them, what many do each day would be new to the organisation.
    shutil.copytree(source, workdir, ignore=shutil.ignore_patterns("sessions", "alerts", "state"))
    profiles = {f"U{k}": _on_own_host(originals[f"U{k % ORIGINALS}"], k) for k in range(people)}
    with DriverState.taking(Setup.of(str(workdir)).job()) as driver:
        driver.organisation = OrganisationState(driver.job, habits)
        driver.position.watermark = driver.organisation.watermark = begins
        driver.shards = new_shards(driver.job, no_events(), profiles, begins, revised_at=0)
        driver.rewrite_journals()
        driver.commit()
    return Workforce(people, begins)


def _originals(bench: Bench) -> tuple[int, Path]:
    """Return when their day 0 begins, and their workdir. They are made anew once TODAY's work is ending."""
    folder = bench.folder / "originals"
    noted = folder / "begins"
    if not noted.exists() or time.time() * 1000 > int(noted.read_text()) + TODAY * DAY + WORKDAY - HOUR:
        shutil.rmtree(folder, ignore_errors=True)
        begins = int(time.time() * 1000) // HOUR * HOUR - 3 * HOUR - TODAY * DAY
        Workforce(ORIGINALS, begins).write(folder / "logs", range(-REMEMBERED_DAYS - 2, 0))
        run(*CONRO, "train", folder / "logs", "--workdir", folder / "w")
        run(*CONRO, "backfill", folder / "logs", "--workdir", folder / "w", "--close-open")
        noted.write_text(str(begins))
    return int(noted.read_text()), folder / "w"


def _on_own_host(packed: bytes, person: int) -> bytes:
    profile = Profile.of(packed)
    keys = profile.keys.copy()
    keys[keys[:, KEY] == key_of(f"pc PC{person % ORIGINALS}"), KEY] = key_of(f"pc PC{person}")
    return profile._replace(keys=keys[np.argsort(keys[:, KEY])]).packed()
