"""Reads a country, however a log names it, as its two capital letters."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

#: The time zone database has the other names.
_OTHER_NAMES = {
    "GB": "United Kingdom|UK|Great Britain",
    "US": "United States of America|USA",
    "KR": "South Korea|Republic of Korea|Korea, Republic of",
    "KP": "North Korea",
    "RU": "Russian Federation",
    "CZ": "Czechia|Czech Republic",
    "TR": "Turkiye|Turkey",
    "VN": "Viet Nam",
    "MM": "Myanmar",
    "CD": "DR Congo|Democratic Republic of the Congo",
    "CG": "Congo|Republic of the Congo",
    "CI": "Ivory Coast",
    "SZ": "Eswatini|Swaziland",
    "MO": "Macao",
    "TL": "Timor-Leste",
}


def country_code(text: str) -> str:
    """Read "fr", "France", "Paris, Ile-de-France, FR" or "Europe/Paris" as FR. Anything else names no country."""
    return _codes().get(_plain(text)) or _codes().get(_plain(text.rpartition(",")[2]), "")


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).lower().replace("&", "and").replace("saint ", "st ")
    return re.sub(r"[^a-z/]", "", letters.strip().removeprefix("the "))


@cache
def _codes() -> dict[str, str]:
    def rows(table: str) -> list[list[str]]:
        lines = files("tzdata.zoneinfo").joinpath(table).read_text("utf-8").splitlines()
        return [line.split("\t") for line in lines if not line.startswith("#")]

    names = {name: code for code, country in rows("iso3166.tab") for name in (code, country)}
    names |= {zone: code for code, _, zone, *_ in rows("zone.tab")}
    names |= {name: code for code, others in _OTHER_NAMES.items() for name in others.split("|")}
    return {_plain(name): code for name, code in names.items()}
