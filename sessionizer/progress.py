"""How long work says how far it is."""

from collections.abc import Callable

#: Told the name of a task, how much of it is done, and how much there is if that is known.
Progress = Callable[[str, float, float | None], None]


def silently(task: str, done: float, total: float | None) -> None:
    """The progress that nobody sees."""
