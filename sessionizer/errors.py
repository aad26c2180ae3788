"""The failures that a person can act on, each told in one line."""


class ConroError(Exception):
    """The run cannot go on, for a reason outside its input."""

    exit_status = 1


class InputError(ConroError):
    """A file, a setting or an argument is wrong."""

    exit_status = 2


class LeftToCluster(ConroError):
    """No failure: the job, or its state, is the cluster's, so there is no account to give."""

    exit_status = 0
