"""Whether verdicts help: three streams from a cold start, of which one has the answers for its analyst."""

import argparse
import gzip
import json
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.local import scratch_broker, streaming
from benchmarks.sessions import load
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.replay import replay
from conro.sessionizer.dates import Calendar
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.progress import silently
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.store.alerts.following import follow_alerts
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import stored_sessions
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir

REFIT_DAYS, VERDICT_DELAY_DAYS = 30, 3
JUDGED = np.datetime64("2010-07-01"), np.datetime64("2011-04-01")


def cut(archive: Path, out: Path) -> list[Path]:
    """Split the logs into archives that each end three days before a refit, when its last verdicts are due."""
    for path in archive.glob("*.csv.gz"):
        header, *rows = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
        by_date, parts = defaultdict(list), defaultdict[int, list[bytes]](list)
        for row in rows:
            by_date[row.split(b",", 2)[1][:10]].append(row)
        for date, its in by_date.items():
            day = datetime.strptime(date.decode(), "%m/%d/%Y").replace(tzinfo=UTC).timestamp() // 86400
            parts[int(day + VERDICT_DELAY_DAYS) // REFIT_DAYS] += its
        for part, its in parts.items():
            (out / str(part)).mkdir(parents=True, exist_ok=True)
            (out / str(part) / path.stem).write_bytes(b"".join([header, *its]))
    return sorted(out.iterdir())


def report(workdirs: dict[str, Workdir], truth: dict[str, str]) -> None:
    """Compare the streams at equal numbers of alerts. A stream's own are cut short, or topped up by rarity."""
    ranked = {}
    for name, workdir in workdirs.items():
        sessions = pa.concat_tables(
            stored_sessions(workdir, ["session_id", "user", "closed", "score", "rarity", "alert"])
        )
        closed = sessions["closed"].to_numpy()
        early = sessions["alert"].to_numpy()[closed < closed.min() + np.timedelta64(28, "D")]
        judged = sessions.filter((closed >= JUDGED[0]) & (closed < JUDGED[1]))
        ranked[name] = judged.sort_by([(column, "descending") for column in ("alert", "rarity", "score")])
        print(f"{name}: {early.sum()} alerts in the {len(early):,} sessions of the first four weeks")
    for owner, count in ((name, int(table["alert"].to_numpy().sum())) for name, table in ranked.items()):
        for name, table in ranked.items():
            verdicts = np.array([truth[id_] for id_ in table[:count]["session_id"].to_pylist()])
            caught = table[:count]["user"].filter(verdicts == "malicious")
            found = f"{len(caught)} malicious, {len(caught.unique())} insiders, {np.sum(verdicts == 'benign')} benign"
            print(f"at the {count} alerts of {owner}, {name}: {found}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", help="a folder of .csv.gz logs")
    parser.add_argument("answers")
    given = parser.parse_args()
    sessions = load(given.archive, read_labels(given.answers, Calendar()))
    words = np.where(in_doubt(sessions), "unknown", "benign")
    words = np.where(sessions["verdict"].to_numpy() == Verdict.MALICIOUS, "malicious", words)
    truth = dict(zip(sessions["session_id"].to_pylist(), words.tolist(), strict=True))

    with scratch_broker() as (folder, kafka), Broker(kafka) as broker, ExitStack() as stack:
        workdirs = {name: Workdir(folder / name) for name in ("with verdicts", "refits alone", "frozen")}
        learner, unaided, frozen = workdirs.values()
        apart, monthly = '{"labels": "unused", "alerts": "unread"}', f"{REFIT_DAYS}d"
        waits = {
            learner: stack.enter_context(streaming(learner.root, kafka, "--lockstep", refit_every=monthly)),
            unaided: stack.enter_context(
                streaming(unaided.root, kafka, "--lockstep", refit_every=monthly, topics=apart)
            ),
        }

        def catch_up(time: int) -> None:
            for workdir, wait_until in waits.items():
                wait_until(lambda w=workdir: read_note(w / HEARTBEAT).get("watermark", 0) > time)

        labelled: set[str] = set()
        for part in cut(Path(given.archive), folder / "parts"):
            replay(archive := Archive(str(part), Parser()), broker, None, 1, silently)
            catch_up(archive.newest_trusted)
            fresh = {json.loads(line)["finding_info"]["uid"] for line in next(follow_alerts(learner))} - labelled
            broker.publish(
                "labels", [(None, json.dumps({"alert": id_, "verdict": truth[id_]}).encode()) for id_ in sorted(fresh)]
            )
            labelled.update(fresh)
            waits[learner](lambda: len(decisions(learner)) == len(labelled))
        first = str(learner / "models" / Registry.read(learner).promotions[0].model)
        waits = {frozen: stack.enter_context(streaming(frozen.root, kafka, "--model", first, topics=apart))}
        catch_up(archive.newest_trusted)
        report(workdirs, truth)
        for note in sorted(folder.glob("*/models/*/gate.json")):
            if refusal := read_note(note)["refusal"]:
                print(f"{note.parts[-4]}: refused {note.parent.name}: {refusal}")


if __name__ == "__main__":
    main()
