"""The small language in which a mapping says where a value is.

A reference is a column or a path, which filters may follow: `Parameters[Name=ForwardTo].Value`, `Image|name|lower`.
A template joins references and fixed text, as in `{date} {time}`. Text between single quotes is a constant.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from conro.sessionizer.sources.filters import FILTERS

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_STEP = re.compile(r"\[[^\[\]]*\]|[^.\[\]]+")
_SHORTHAND = re.compile(r"\$(\w+)")

Shorthands: TypeAlias = Mapping[str, str | Sequence[str]]


class Reference(NamedTuple):
    spelt: str  # the path as the mapping spells it, up to its first array
    column: str  # the same, as `column_name` spells it
    steps: tuple[str, ...]  # the rest of the path: keys, and selections between square brackets
    filters: tuple[str, ...]

    def __str__(self) -> str:
        return self.column + "".join(step if step.startswith("[") else f".{step}" for step in self.steps)


Template: TypeAlias = tuple[str | Reference, ...]
#: A record's value is that of the first alternative that it has all the parts of.
Alternatives: TypeAlias = tuple[Template, ...]


@lru_cache(maxsize=4096)
def column_name(text: str) -> str:
    """Spell a column's name so that its letter case, spaces and hyphens do not matter."""
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    return "attachments" if name == "attachment_count" else name


def several(texts: str | Sequence[str]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


def parse_alternatives(texts: str | Sequence[str], shorthands: Shorthands) -> Alternatives:
    """Parse a mapping's value for one field. Raises ValueError."""
    return tuple(_template(expanded) for text in several(texts) for expanded in _expanded(text, shorthands))


def references(alternatives: Alternatives) -> list[Reference]:
    return [part for template in alternatives for part in template if isinstance(part, Reference)]


def in_words(template: Template) -> str:
    if len(template) == 1:
        return str(template[0])
    return "".join(f"{{{part}}}" if isinstance(part, Reference) else part for part in template)


def _expanded(text: str, shorthands: Shorthands) -> list[str]:
    """Replace each `$name` by what it stands for. A shorthand for a list gives one text for each item."""
    found = next((match for match in _SHORTHAND.finditer(text) if match[1] in shorthands), None)
    if not found:
        return [text]
    before, after = text[: found.start()], text[found.end() :]
    texts = []
    for meant in several(shorthands[found[1]]):
        is_nested = "{" in meant and before.endswith("{") and after.startswith("}")  # A template has its own braces.
        start, rest = (before[:-1], after[1:]) if is_nested else (before, after)
        texts += [start + meant + ending for ending in _expanded(rest, shorthands)]
    return texts


def _template(text: str) -> Template:
    if len(text) > 1 and text[0] == text[-1] == "'":
        return (text[1:-1],)
    if not _PLACEHOLDER.search(text):
        return (_reference(text),)
    parts = _PLACEHOLDER.split(text)  # Fixed text and references alternate.
    return tuple(_reference(part) if k % 2 else part for k, part in enumerate(parts) if part)


def _reference(text: str) -> Reference:
    path, *filters = text.split("|")
    if unknown := set(filters) - FILTERS.keys():
        raise ValueError(f'no filter is called "{min(unknown)}"; there are {", ".join(FILTERS)}')
    # A header such as "Size [bytes]" has a space before its bracket, and is no array.
    array = re.search(r"(?<! )\[(\d*|[^\[\]=]+=[^\[\]]*)\]", path)
    cut = array.start() if array else len(path)
    return Reference(path[:cut], column_name(path[:cut]), tuple(_STEP.findall(path[cut:])), tuple(filters))
