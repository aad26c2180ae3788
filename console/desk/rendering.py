"""Renders pages and spreadsheets in which text from a log stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from conro.console.desk.events import quantity
from conro.console.plurals import counted
from conro.console.terminal import plain

FOLDER = Path(__file__).with_name("templates")
STYLE = (FOLDER / "style.css").read_text("utf-8")
_FORMULA_STARTS = ("=", "+", "-", "@")


def _spelt_out(value: Any) -> Any:
    """Spell out the characters that reverse or hide text, which HTML's escaping leaves alone."""
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    """Keep the line breaks of text that an analyst typed. The style shows them where the class is `typed`."""
    return Markup("\n").join(plain(line.expandtabs(4)) for line in text.splitlines())


def state_in_words(state: str) -> str:
    return {"compromised": "compromised account", "unknown": "undecided"}.get(state, state)


_templates = Environment(
    loader=FileSystemLoader(FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_spelt_out,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(number="{:,.0f}".format, counted=counted, quantity=quantity, lines=_lines)
_templates.filters.update(state=state_in_words)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def spreadsheet(rows: Iterable[Sequence[object]]) -> bytes:
    """Write a CSV file in which no cell is a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(value) if isinstance(value, str) else value for value in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: str) -> str:
    """Put an apostrophe before a formula, also after a semicolon, where some countries' spreadsheets cut the line."""
    parts = plain(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in parts)
