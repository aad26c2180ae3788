"""The reasons for which the page refuses a request, beyond plain bad input."""

from conro.sessionizer.errors import InputError


class NotFound(InputError):
    """The address names something that is not stored."""


class Forbidden(InputError):
    """The request is another role's work."""


class Stale(InputError):
    """What a form showed has changed since. The message says how."""
