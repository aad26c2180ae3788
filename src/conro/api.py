"""ConRo for any sessions that are lists of activities."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from conro.encoder.bundle import Bundle
from conro.encoder.conro.model import ConRo
from conro.encoder.conro.recipe import PRESETS
from conro.encoder.serialization import pack_conro, unpack_conro
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import silently
from conro.store.models.bundles import write_bundle

Sessions = Iterable[Sequence[str | int]]


def fit(sessions: Sessions, labels: Iterable[int] | None = None, *, preset: str = "default", seed: int = 0) -> ConRo:
    """Train both stages. A label is 1 for malicious and 0 for normal; with none that is 1, there is no stage 2."""
    activities = Activities.of_lists(sessions)
    malicious = np.zeros(len(activities)) if labels is None else np.array(list(labels))
    if preset not in PRESETS:
        raise ValueError(f'no preset is called "{preset}"; there are {" and ".join(PRESETS)}')
    if malicious.shape != (len(activities),):
        raise ValueError(f"{len(activities)} sessions, but {len(malicious)} labels")
    if wrong := [label for label in malicious.tolist() if label not in (0, 1)]:
        raise ValueError(f"a label is 0 (normal) or 1 (malicious), not {wrong[0]!r}")
    if np.sum(malicious == 0) < 2:
        raise ValueError("at least two sessions must be normal")
    return ConRo.fit(activities, malicious.astype(bool), PRESETS[preset], seed, silently)


def score(model: ConRo, sessions: Sessions) -> np.ndarray:
    """Higher is worse. With labels, above 0 means nearer the malicious centre than the normal one."""
    return model.margin(Activities.of_lists(sessions))


def save(model: ConRo, folder: str | PathLike[str]) -> None:
    write_bundle(Path(folder).absolute(), pack_conro(model))


def load(folder: str | PathLike[str]) -> ConRo:
    return unpack_conro(Bundle.read(Path(folder)))
