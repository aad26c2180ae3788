"""What the network reads for each step: the word2vec vector of its activity, and numbers on how usual it is.

The vocabulary is open. An activity has a word of its own if at least FEWEST_PEOPLE people did it in training. Any
other, however new, counts as its general word, which says the action and the kind of subject but not its name.
If many colleagues do it nonetheless, the organisation has adopted it since, and it counts as everyone's old habit.
A folder or a repository takes only as many as make a word, since a new project has few members.
"""

from typing import NamedTuple

import numpy as np

from conro.encoder.conro.vocabulary import Vocabulary
from conro.encoder.steps.table import Steps
from conro.sessionizer.actions import ActionClass
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.tokens import Activities

#: This also keeps the names that only one or two people use, such as a private address, out of the model.
FEWEST_PEOPLE = 3
ADOPTED_BY = 6
#: A longer past than this many working days says no more, so a model still holds as baselines grow.
_LONG_PAST = 30
#: The signals judge bulk. Training shows too little of it, so a step counts as no larger than this.
_MOST_EVENTS = 30
_MOST_AMOUNT = 30e6
_FIELDS = (
    *("recent_days", "recent_span", "baseline_days", "baseline_span", "days_since_first"),
    *("team_rate", "colleagues", "events", "amount", "failures"),
)
_CLASSES = (ActionClass.READ, ActionClass.TAKE, ActionClass.WRITE, ActionClass.SEND_OUT, ActionClass.DESTROY)


def fit_vocabulary(steps: Steps, person: np.ndarray, dimensions: int, seed: int) -> Vocabulary:
    """Run word2vec over the sessions, of which `person` numbers the users."""
    codes, activities = steps.activities
    doers = np.unique(person[steps.session].astype(np.int64) * len(activities) + codes)
    people = np.bincount(doers % len(activities), minlength=len(activities))
    words = [
        activity.word if count >= FEWEST_PEOPLE else activity.general_word
        for activity, count in zip(activities, people, strict=True)
    ]
    return Vocabulary.fit(Activities(words, codes, steps.bounds), dimensions, seed, skip_gram=True).evened()


class Inputs(NamedTuple):
    """The words are places in `word_vectors`."""

    words: np.ndarray  # [step]
    general_words: np.ndarray  # [step]
    numbers: np.ndarray  # [number, step]


def word_vectors(vocabulary: Vocabulary) -> np.ndarray:
    """Return [word, dimension]. The last row, of zeros, stands for a general word that training never saw."""
    table = np.vstack([vocabulary.vectors, np.zeros_like(vocabulary.vectors[0])])
    table /= np.sqrt(table.shape[1])  # A word then weighs about as much as one of the numbers.
    return table


def inputs_of(steps: Steps, vocabulary: Vocabulary) -> Inputs:
    codes, activities = steps.activities
    places = vocabulary.places
    general = np.array([places.get(activity.general_word, -1) for activity in activities], np.int32)
    own = np.array([places.get(activity.word, -1) for activity in activities], np.int32)
    is_adopted = (own < 0).take(codes) & (
        steps.rows["colleagues"] >= np.where(steps.gathers, FEWEST_PEOPLE, ADOPTED_BY)
    )
    words = np.where(own < 0, general, own)
    return Inputs(words.take(codes), general.take(codes), _numbers(steps, np.flatnonzero(is_adopted)))


def _numbers(steps: Steps, habits: np.ndarray) -> np.ndarray:
    """Return [number, step], each near the range from -1 to 1. The steps at `habits` count as done every day."""
    step = {name: steps.rows[name].astype(np.float32) for name in _FIELDS}
    step["recent_days"][habits] = step["recent_span"][habits]
    step["baseline_days"][habits] = step["baseline_span"][habits]
    step["days_since_first"][habits] = step["recent_span"][habits] + step["baseline_span"][habits] - 1
    has_subject = steps.has_subject
    lengths = np.diff(steps.bounds)
    past = np.minimum(step["baseline_span"], _LONG_PAST)
    baseline_share = step["baseline_days"] / np.maximum(step["baseline_span"], 1)
    earlier_days = np.maximum(step["recent_days"] - 1, 0)  # The recent days include today.
    days_known = np.minimum(step["days_since_first"], _LONG_PAST)
    for_the_person = [
        has_subject & (step["baseline_days"] == 0),
        has_subject & (step["days_since_first"] == 0),
        baseline_share,
        1 + np.log((baseline_share * past + 0.2) / (past + 1)) / 2,
        earlier_days / np.maximum(step["recent_span"] - 1, 1),
        earlier_days / np.clip(step["days_since_first"], 1, np.maximum(step["recent_span"] - 1, 1)),
        np.log1p(days_known) / 2,
        (step["baseline_days"] + earlier_days) / np.maximum(step["days_since_first"], 1),
        (step["baseline_days"] + earlier_days) / np.maximum(step["baseline_span"] + step["recent_span"] - 1, 1),
        2 / np.sqrt(past + 1),
    ]
    for_others = [
        step["team_rate"],
        1 + np.log(step["team_rate"] + 0.003) / 3,
        np.log1p(step["colleagues"]) - 1.5,
    ]
    how_much = [
        np.log(np.minimum(step["events"], _MOST_EVENTS)) / 2,
        np.log1p(np.clip(step["amount"], 0, _MOST_AMOUNT) / 10_000) / 4,
        step["failures"] / step["events"],
        np.repeat(np.log(lengths, dtype=np.float32) - 2.5, lengths),
    ]
    what_kind = [
        *map(steps.in_class, _CLASSES),
        steps.gathers,
        steps.is_way_out,
        steps.rows["exposure"] == Exposure.PERSONAL,
    ]
    return np.stack([*for_the_person, *for_others, *how_much, *what_kind], dtype=np.float32)
