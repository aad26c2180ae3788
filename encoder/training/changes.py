"""Says in words what the verdicts changed in a scorer."""

from conro.encoder.scoring.lessons import WATCHED_DAYS, WATCHED_SHARE
from conro.encoder.scoring.scorer import Scorer
from conro.encoder.scoring.weights import Weights

#: A weight that moved by less than this share is not worth a mention.
_LEAST_CHANGE = 0.1
_MOST_ROUTES = 5


def changes_in(scorer: Scorer, start: Weights) -> list[str]:
    """Return one sentence for each change. `start` holds the weights that need no labels."""
    lessons, weights = scorer.lessons, scorer.weights
    sentences = [f"A recurring job is quiet for its team: {job.description}." for job in lessons.jobs]
    for route in lessons.routes[:_MOST_ROUTES]:
        sentences.append(f"A session scores {route.lift:.1f} more if its user {route.description}: {route.record}.")
    if len(lessons.routes) > _MOST_ROUTES:
        sentences.append(f"{len(lessons.routes) - _MOST_ROUTES} weaker routes add to a score too.")
    if count := len({user for user, _ in lessons.confirmed}):
        people = "1 person" if count == 1 else f"{count} people"
        sentences.append(
            f"The acts of {people} count {WATCHED_SHARE:.0%} more for {WATCHED_DAYS} days after a confirmed incident."
        )
    moves = {
        **{f"The signal {name}": (start.signals.get(name, 1.0), now) for name, now in weights.signals.items()},
        "Evidence from earlier days": (start.carried, weights.carried),
        "The encoder": (start.encoder, weights.encoder),
    }
    for part, (before, now) in moves.items():
        if before and abs(now / before - 1) >= _LEAST_CHANGE:
            sentences.append(f"{part} counts {abs(now / before - 1):.0%} {'more' if now > before else 'less'}.")
    return sentences
