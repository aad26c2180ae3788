"""The two presets. The encoder of steps has its own sizes, and takes from a preset only which stages run."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's (its section 3.1.2), with its symbols."""

    preset: str = "paper"
    dimensions: int = 50  # d
    batch: int = 100  # R
    auxiliary: int = 20  # M
    similar: int = 20  # |Ĝ¹|
    diverse: int = 200  # |G̃¹|
    similar_floor: float = 0.92  # β₁
    diverse_reach: float = 4.0  # β₂
    temperature: float = 1.0  # α
    learning_rate: float = 0.005
    stage_one_epochs: int = 10
    stage_two_epochs: int = 10
    least_batches: int = 0  # in each stage: few sessions get more epochs
    most_normal: int = 10_000
    radius_quantile: float = 0.95  # the paper leaves r open
    #: Malicious sessions added to each stage 2 batch. With none, as published, most batches have no anchor and no loss.
    anchors: int = 0
    #: Whether each stage 2 step is followed by stage 1's, so that the normal sessions stay together.
    keep_stage_one: bool = False
    #: Whether a session far beyond all normal ones is malicious, even if the malicious centre is farther still.
    open_set: bool = False
    #: Whether a run of one activity counts once.
    collapse_runs: bool = False
    #: Whether every activity's vector is given the same length.
    even_vectors: bool = False
    #: Whether sessions from logs get the default score, with the encoder of steps, and not the LSTM's alone.
    with_profiles: bool = False
    #: Whether verdicts teach jobs, routes and the weights of the default score.
    learn_lessons: bool = True
    #: The least share of the normal sessions that is kept back to calibrate on.
    held_out: float = 0.2

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Recipe":
        """Read a model's recipe, leaving out the fields that no longer exist."""
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})


PAPER = Recipe()
DEFAULT = replace(
    PAPER,
    preset="default",
    dimensions=24,
    auxiliary=32,
    stage_one_epochs=3,
    stage_two_epochs=3,
    least_batches=100,
    anchors=8,
    keep_stage_one=True,
    open_set=True,
    collapse_runs=True,
    even_vectors=True,
    with_profiles=True,
    held_out=0.5,
)
PRESETS = {recipe.preset: recipe for recipe in (DEFAULT, PAPER)}
