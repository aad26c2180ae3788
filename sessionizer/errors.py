"""The failures that a person can act on, each told in one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class ConroError(Exception):
    """The run cannot go on, for a reason outside its input."""

    exit_status = 1


class InputError(ConroError):
    """A file, a setting or an argument is wrong."""

    exit_status = 2


class LeftToCluster(ConroError):
    """No failure: the job, or its state, is the cluster's, so there is no account to give."""

    exit_status = 0


@contextmanager
def as_input_error(place: str = "") -> Iterator[None]:
    """Turn a ValueError, such as an unreadable date's, into an InputError that names its `place`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from error
