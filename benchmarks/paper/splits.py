"""The paper's open-set splits (its section 3.1.1): the test holds kinds of attack that training does not."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from benchmarks.sessions import load
from conro.encoder.scoring.scorer import plain_activities
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import DAY
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Labels, Verdict
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.tokens import Activities

SEEN_LOGS, LAST_TRAINING_DAY = ("device", "email", "file"), 460
CERT_TEST = 500, 18  # normal and malicious sessions
#: Malicious sessions for training from the first and second cluster, and for the test.
WIKIPEDIA, OPENSTACK = (70, 10, 500), (50, 10, 120)
#: ADFA-LD's traces run to thousands of calls.
MOST_CALLS = 64

Sessions = list[list[str]]


@dataclass(frozen=True)
class Split:
    training: Sessions
    malicious: np.ndarray
    test: Sessions
    truth: np.ndarray
    tables: tuple[pa.Table, pa.Table] | None = None  # CERT's, with their profiles

    @property
    def activities(self) -> Activities:
        return Activities.of_lists(self.training)


def split(source: Path, seed: int, most_normal: int) -> Split:
    """`source` is a CERT archive that holds its `answers`, or a file of ready-made sessions."""
    return (_of_cert if source.is_dir() else _of_clusters)(source, np.random.default_rng(seed), most_normal)


class _ByKind(Labels):
    """A session is of a seen kind if any of its answer rows is from the device, e-mail or file log."""

    def apply(self, sessions: pa.Table) -> pa.Table:
        seen = Labels("", [], [answer for answer in self.answers if answer.log in SEEN_LOGS]).apply(sessions)
        kinds = np.where(seen["verdict"].to_numpy() == Verdict.MALICIOUS, "seen", "")
        return super().apply(sessions).drop_columns("scenario").append_column("scenario", pa.array(kinds))


@cache
def _cert(archive: Path) -> tuple[pa.Table, Activities]:
    sessions = load(str(archive), _ByKind("", [], read_labels(str(archive / "answers"), Calendar()).answers))
    return sessions, plain_activities(Context.of(sessions))


def _of_cert(archive: Path, random: np.random.Generator, most_normal: int) -> Split:
    sessions, activities = _cert(archive)
    bad, seen = sessions["verdict"].to_numpy() == Verdict.MALICIOUS, sessions["scenario"].to_numpy() == "seen"
    days = millis(sessions["start"]) // DAY
    early = days - days.min() < LAST_TRAINING_DAY

    def draw(*groups: tuple[np.ndarray, int]) -> np.ndarray:
        return np.concatenate([random.permutation(np.flatnonzero(group))[:count] for group, count in groups])

    training, test = (
        draw((~bad & early, most_normal), (seen, 30)),
        draw(*zip((~bad & ~early, bad & ~seen), CERT_TEST, strict=True)),
    )
    words = [[activities.words(row) for row in rows] for rows in (training, test)]
    return Split(words[0], bad[training], words[1], bad[test], (sessions.take(training), sessions.take(test)))


@cache
def clustered(path: Path) -> tuple[Sessions, np.ndarray]:
    """The sessions, and each one's cluster: -1 if it is normal, and 0 for the largest."""
    with gzip.open(path) as lines:
        records = [json.loads(line) for line in lines]
    sessions = [record["activities"][: MOST_CALLS if "adfa" in path.name else None] for record in records]
    bad = np.flatnonzero([record["label"] for record in records])
    coded = Activities.of_lists(sessions[row] for row in bad)
    counts = normalize([np.bincount(s, minlength=len(coded.names)) for s in np.split(coded.tokens, coded.bounds[1:-1])])
    trials = (
        KMeans(k, n_init=3, random_state=0).fit_predict(counts) for k in range(3, 16)
    )  # two would leave none unseen
    best = max(trials, key=lambda found: silhouette_score(counts, found, sample_size=2000, random_state=0))
    clusters = np.full(len(records), -1)
    clusters[bad] = np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best]
    return sessions, clusters


def _of_clusters(path: Path, random: np.random.Generator, most_normal: int) -> Split:
    sessions, clusters = clustered(path)
    first, second, tested = WIKIPEDIA if "wikipedia" in path.name else OPENSTACK
    normal, *kinds = (random.permutation(np.flatnonzero(clusters == k)) for k in range(-1, clusters.max() + 1))
    training = np.concatenate([normal[1000:][:most_normal], kinds[0][:first], kinds[1][:second]])
    left = [kinds[0][first:], kinds[1][second:], *kinds[2:]]
    in_turn = np.concatenate(left)[np.argsort(np.concatenate([np.arange(len(kind)) for kind in left]), kind="stable")]
    test = np.append(normal[:1000], in_turn[:tested])
    return Split(
        [sessions[k] for k in training], clusters[training] >= 0, [sessions[k] for k in test], clusters[test] >= 0
    )
