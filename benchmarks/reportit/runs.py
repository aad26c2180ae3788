"""The work of one process, each result of which is stored."""

import argparse
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.reportit.attached import alerts_of
from benchmarks.reportit.captioners import DECODERS
from benchmarks.reportit.poster import METHODS, Days, Half
from benchmarks.resuming import Results
from benchmarks.sessions import load
from conro.console.settings.detection import TEXT_MODEL
from conro.encoder.conro.stages import one_thread
from conro.encoder.reportit.text import text_encoder
from conro.sessionizer.dates import Calendar
from conro.sessionizer.labels.files import read_labels

SHARES = (0.01, 0.1, 1.0)
#: Each encoder, and whether it had all the reports, as in the poster, whatever the share of the labels.
DETECTORS = {
    "random ViT": ("random", False),
    "ImageNet ViT": ("ImageNet", False),
    "ClassBatch": ("ClassBatch", False),
    **{f"{name}, all reports": (name, True) for name in METHODS},
    "boosted tree on the features": ("boosted tree", False),
}
DRAWN, MOST_DRAWN = (*METHODS, "random", "ImageNet"), 1200


@cache
def sessions_of(archive: str, answers: str) -> pa.Table:
    return load(archive, read_labels(answers, Calendar()))


def product_run(given: argparse.Namespace, labels: str, seed: int) -> dict[str, Any]:
    def work() -> dict[str, Any]:
        return alerts_of(sessions_of(given.archive, given.answers), labels, seed, text_encoder(TEXT_MODEL))

    with one_thread():
        return Results(given.results).of(f"alerts {labels} {seed}", work)


def poster_run(given: argparse.Namespace, data: Days, number: int, seed: int) -> dict[Any, Any]:
    """What each method gave for the tested days."""
    half = Half(data, number, seed, text_encoder(TEXT_MODEL))
    work: dict[Any, Any] = {name: partial(half.written, name) for name in (*METHODS, *DECODERS)}
    for (row, (name, has_all)), share, is_frozen in product(DETECTORS.items(), SHARES, (True, False)):
        work[row, share, is_frozen] = partial(half.scores, name, share, is_frozen, 1.0 if has_all else share)
    work |= {("t-SNE", name): partial(half.vectors, name) for name in DRAWN if number == seed == 0}

    def stored(key: object) -> np.ndarray:
        result = Results(given.results).of(f"{key} {number} {seed}", lambda: {"days": np.array(work[key]()).tolist()})
        return np.array(result["days"])

    with one_thread():
        return {key: stored(key) for key in work}
