"""ConRo as published, with a part taken away, or with an open point of the paper read another way."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from benchmarks.paper.splits import Split
from conro.encoder.conro import losses
from conro.encoder.conro.recipe import PAPER
from conro.encoder.conro.stages import Stages
from conro.encoder.conro.vocabulary import Vocabulary
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import silently


@dataclass(frozen=True)
class Variant:
    first_stage: tuple[tuple[str, ...], ...] = (("contrastive",), ("svdd",))  # the losses of each update, in turn
    changes: dict[str, Any] = field(default_factory=dict)  # to the recipe, for stage 2
    filtered: bool = True
    centre_of_stage_one: bool = False  # otherwise v₀ is taken afresh after stage 2


ABLATIONS = {
    "w/o stage 1": Variant(()),
    "w/o contrastive loss": Variant((("svdd",),)),
    "w/o DeepSVDD loss": Variant((("contrastive",),)),
    "w/o alternation": Variant((("contrastive", "svdd"),)),
    "w/o stage 2": Variant(changes={"stage_two_epochs": 0}),
    "w/o the filter": Variant(filtered=False),
    "w/o similar mixes": Variant(changes={"similar": 0}),
    "w/o diverse mixes": Variant(changes={"diverse": 0}),
}
READINGS = {
    "r holds every normal session": Variant(changes={"radius_quantile": 1.0}),
    "r holds half of them": Variant(changes={"radius_quantile": 0.5}),
    "v0 stays as stage 1 left it": Variant(centre_of_stage_one=True),
    "anchors in every batch": Variant(changes={"anchors": PAPER.auxiliary}),
}


class Varied(Stages):
    variant = Variant()

    def radius(self, share: float) -> float:
        return super().radius(share) if self.variant.filtered else -1

    def _first_stage_step(self, batch: np.ndarray) -> None:
        if self.variant.first_stage == Variant.first_stage:
            super()._first_stage_step(batch)
            return
        for names in self.variant.first_stage:
            z, malicious = self._with_auxiliary(batch)
            both = {
                "contrastive": losses.contrastive_loss(z, malicious, len(batch), self.recipe.temperature),
                "svdd": losses.svdd_loss(z, malicious, len(batch)),
            }
            self._descend(torch.stack([both[name] for name in names]).sum())


class Bench:
    """One split and seed. Its methods share the word vectors, and stage 1 where theirs is the same."""

    def __init__(self, split: Split, seed: int) -> None:
        self.split, self.seed, self.sessions = split, seed, split.activities
        self.vocabulary = Vocabulary.fit(self.sessions, PAPER.dimensions, seed)
        self.vectors = self.vocabulary.embed(self.sessions.names)
        self._after_stage_one: dict[object, Varied] = {}

    @torch.no_grad()
    def tested(self, stages: Stages) -> torch.Tensor:
        """z for each test session."""
        test = Activities.of_lists(self.split.test)
        vectors = torch.from_numpy(self.vocabulary.embed(test.names)).to(stages.vectors)
        return stages.network(vectors, test, np.arange(len(test)))

    def margins(self, variant: Variant) -> np.ndarray:
        """Above 0 where the paper's rule says malicious."""
        if variant.first_stage not in self._after_stage_one:
            stages = Varied(self.vectors, self.sessions, self.split.malicious, PAPER, self.seed)
            stages.variant, self._after_stage_one[variant.first_stage] = variant, stages
            stages.first_stage(silently)
        stages = deepcopy(self._after_stage_one[variant.first_stage])
        stages.variant, stages.recipe = variant, replace(PAPER, **variant.changes)
        earlier = deepcopy(stages)
        stages.second_stage(silently)
        centres = stages.centres()
        if variant.centre_of_stage_one:
            centres[0] = earlier.centres()[0]
        distances = (self.tested(stages)[:, None] - centres).norm(dim=-1).cpu().numpy()
        return distances[:, 0] - distances[:, 1]
