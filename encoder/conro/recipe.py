"""The two presets: every number that shapes a fit."""

from dataclasses import dataclass, replace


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
    #: Whether an activity says that its hour is odd, its host another's or its site new, for this user.
    in_context: bool = False
    #: Whether the score adds the departures from the user's own past to ConRo's.
    with_profiles: bool = False
    #: Whether labels teach which ways out of the organisation its insiders take.
    learn_exits: bool = True
    #: The least share of the normal sessions that is kept back to calibrate on.
    held_out: float = 0.2


PAPER = Recipe()
DEFAULT = replace(
    PAPER,
    preset="default",
    dimensions=24,
    auxiliary=32,
    stage_one_epochs=3,
    stage_two_epochs=3,
    least_batches=100,
    most_normal=4000,
    anchors=8,
    keep_stage_one=True,
    open_set=True,
    collapse_runs=True,
    even_vectors=True,
    in_context=True,
    with_profiles=True,
    held_out=0.6,
)
PRESETS = {recipe.preset: recipe for recipe in (DEFAULT, PAPER)}
