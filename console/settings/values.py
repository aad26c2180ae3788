"""The types of settings, each of which takes a value in the ways that people write it."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode

#: The characters that Kafka allows in a topic's name.
TOPIC_NAME = r"^[A-Za-z0-9._-]*$"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _duration(value: Any) -> Any:
    if isinstance(value, str) and (
        found := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([smhd])[a-z]*)?", value.strip().lower())
    ):
        if re.search(r"ms|mil|mo", value.lower()):
            raise ValueError("the units are s, m, h and d")
        return timedelta(**{_UNITS[found[2] or "s"]: float(found[1])})
    return value


def _names(value: Any) -> Any:
    return re.findall(r"[^\s,;\[\]\"']+", value) if isinstance(value, str) else value


def _domain(value: str) -> str:
    """As people paste one: @corp.example, *.clinic.example, https://www.union.example/"""
    if not (
        found := re.fullmatch(r"(?:https?://)?(?:@|\*?\.|www\.)?([\w-]+(?:\.[\w-]+)*)[./]?", value.strip().lower())
    ):
        raise ValueError(f'"{value}" is not a domain')
    return found[1]


def plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Spell a table's keys in lower case and with underscores."""
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


LongDuration = Annotated[timedelta, BeforeValidator(_duration)]
Duration = Annotated[LongDuration, Field(ge=timedelta(0), le=timedelta(days=366))]
Words = Annotated[list[str], NoDecode, BeforeValidator(_names)]
Domains = Annotated[list[Annotated[str, AfterValidator(_domain)]], NoDecode, BeforeValidator(_names)]
IN_UPPER_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
