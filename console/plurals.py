"""Puts a number before a noun."""


def counted(count: float, one: str, several: str = "") -> str:
    """Say "1 session" or "1,200 sessions"."""
    return f"{count:,.0f} {one if round(count) == 1 else several or one + 's'}"
