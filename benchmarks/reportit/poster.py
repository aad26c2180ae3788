"""The poster's experiments on one half of the users, tested on the other."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from lightgbm import LGBMClassifier
from torch import Tensor

from benchmarks.reportit.captioners import Captioner
from benchmarks.reportit.imagenet import ImageNetViT
from conro.encoder.reportit import detection, vision
from conro.encoder.reportit.fitting import TEMPERED, Method, Tensors, as_shares, fit_autoencoder, fit_encoders, new_vit
from conro.encoder.reportit.reports import UNASSIGNED, assign, catalogue, in_use
from conro.encoder.reportit.text import Embed
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.context import Context

METHODS = {name: Method(name) for name in ("plain batches", "PruneBatch", "ClassBatch")} | {
    "ClassBatch, tempered": TEMPERED
}
MOST_ORDINARY = 6000


class Days:
    """Every counted malicious session's day that a report fits, and a draw of the ordinary ones."""

    def __init__(self, sessions: pa.Table) -> None:
        sessions = sessions.filter(sessions["counted"])
        days, bad = Context.of(sessions).days, sessions["verdict"].to_numpy() == Verdict.MALICIOUS
        self.reports, own = in_use(catalogue(), assign(catalogue(), sessions, days[:, 0]), days[:, 0])
        drawn = np.random.default_rng(0).permutation(np.flatnonzero(~bad))[:MOST_ORDINARY]
        rows = np.sort(np.append(np.flatnonzero(bad & (own != UNASSIGNED)), drawn))
        _, first, user = np.unique(sessions["user"].to_numpy(), return_index=True, return_inverse=True)
        by_scenario = np.argsort(np.maximum.reduceat(sessions["scenario"].to_numpy(), first), kind="stable")
        self.days, self.own, self.malicious = days[rows], own[rows], bad[rows]
        self.half = (np.argsort(by_scenario) % 2)[user][rows]


class Half:
    def __init__(self, data: Days, half: int, seed: int, embed: Embed) -> None:
        self.data, self.seed, self.texts = data, seed, [report.text for report in data.reports]
        self.known, self.tested, self.embed = (
            np.flatnonzero(data.half != half),
            np.flatnonzero(data.half == half),
            embed,
        )
        self.contrasted = cache(self._contrasted)

    @cached_property
    def coder(self) -> Tensors:
        return fit_autoencoder(self.data.days[self.known[~self.data.malicious[self.known]]], self.seed)

    @cached_property
    def images(self) -> Tensor:
        return vision.images(torch, self.coder, as_shares(self.data.days))

    @cached_property
    def imagenet(self) -> tuple[ImageNetViT, Tensor]:
        return (model := ImageNetViT()), model.early(self.images)

    def labelled(self, share: float) -> np.ndarray:
        """Return that share of the known malicious days, and of the ordinary ones."""
        shuffled = np.random.default_rng(self.seed).permutation(self.known)
        kinds = (shuffled[self.data.malicious[shuffled] == kind] for kind in (False, True))
        return np.concatenate([rows[: max(round(share * len(rows)), 1)] for rows in kinds])

    def written(self, name: str) -> Sequence[str]:
        """The report that a method retrieves, or that a captioner writes, for each tested day."""
        if name not in METHODS:
            captioner = Captioner(name, self.texts, self.coder, self.seed)
            return captioner.fit(self.images[self.known], self.data.own[self.known]).write(self.images[self.tested])
        nearest = (self.vectors(name) @ self.contrasted(name, 1.0)["reports"].numpy().T).argmax(1)
        return [self.texts[number] for number in nearest]

    def vectors(self, name: str) -> np.ndarray:
        encode, _, inputs = self._encoder(name, 1.0)
        return detection.applied(encode, inputs[self.tested])

    def scores(self, name: str, share: float, is_frozen: bool, reports: float) -> np.ndarray:
        """`reports` is the share of the known days whose reports the contrastive training had."""
        rows = self.labelled(share)
        if name == "boosted tree":
            flat, small = self.data.days.reshape(len(self.data.days), -1), min(20, max(len(rows) // 50, 1))
            tree = LGBMClassifier(
                class_weight="balanced", min_child_samples=small, colsample_bytree=0.3, n_jobs=1, verbose=-1
            )
            return np.asarray(
                tree.fit(flat[rows], self.data.malicious[rows]).predict(flat[self.tested], raw_score=True)
            )
        encode, tensors, inputs = self._encoder(name, reports)
        if is_frozen:
            return detection.frozen(encode, inputs[rows], self.data.malicious[rows])(inputs[self.tested])
        rate = 1e-4 if name == "ImageNet" else 5e-4
        tuned = detection.fine_tuned(encode, tensors, inputs[rows], self.data.malicious[rows], self.seed, rate)
        return tuned(inputs[self.tested])

    def _contrasted(self, name: str, share: float) -> Tensors:
        rows = self.labelled(share)
        return fit_encoders(
            self.coder, self.data.days[rows], self.data.own[rows], self.embed(self.texts), METHODS[name], self.seed
        )

    def _encoder(self, name: str, reports: float) -> tuple[Any, list[Tensor], Tensor]:
        """Return a copy of the encoder, its tensors, and its input for each day."""
        if name == "ImageNet":
            return *self.imagenet[0].last(), self.imagenet[1]
        fresh = new_vit(torch.Generator().manual_seed(self.seed))
        vit = fresh if name == "random" else {part: self.contrasted(name, reports)[part].clone() for part in fresh}
        return lambda images: vision.encode(torch, self.coder | vit, images), list(vit.values()), self.images
