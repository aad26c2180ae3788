"""Reads the [rules.NAME] tables of the settings, and names the line of any mistake."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from conro.console.settings.values import Duration, plain_keys
from conro.sessionizer.actions import ACTION_NAMES, ActionClass, of_class
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import in_millis
from conro.store.triage.rules import Rule

MOST_RULES = 200
EXAMPLES = Path(__file__).with_name("example_rules.toml")
_BYTES = {"b": 1, "bytes": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_COUNTED = {"": "events", "events": "events", "files": "events", "times": "events", "pages": "pages", "rows": "rows"}


def _actions(names: list[str]) -> list[str]:
    """Expand the names of classes, such as send_out. Where a class and an action share a name, both are meant."""
    actions = set()
    for name in (name.lower().replace("-", "_").replace(" ", "_") for name in names):
        meant = [name] if name in ACTION_NAMES else []
        if name.upper() in ActionClass.__members__:
            meant += [action.name.lower() for action in of_class(ActionClass[name.upper()])]
        if not meant:
            classes = ", ".join(one.name.lower() for one in ActionClass)
            raise ValueError(f'"{name}" is neither a class ({classes}) nor an action ({", ".join(ACTION_NAMES)})')
        actions.update(meant)
    return sorted(actions)


def _amount(value: Any) -> tuple[int, str]:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]*)", str(value).strip().lower())
    if found and found[2] in _BYTES:
        return int(float(found[1]) * _BYTES[found[2]]), "bytes"
    if found and found[2] in _COUNTED:
        return int(float(found[1])), _COUNTED[found[2]]
    raise ValueError('write an amount as 50, "100 MB", "200 pages" or "1000 rows"')


Texts = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=200)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(default_factory=list, max_length=200),
]
Names = Annotated[Texts, AfterValidator(lambda names: [name.strip().lower() for name in names])]
Severity = Annotated[
    Literal["", "Low", "Medium", "High", "Critical"], BeforeValidator(lambda value: str(value).capitalize())
]


class _RuleTable(BaseModel):
    model_config = ConfigDict(extra="forbid")

    actions: Annotated[Texts, AfterValidator(_actions)]
    resources: Texts
    destinations: Texts
    teams: Names
    except_teams: Names
    roles: Names
    except_roles: Names
    watchlist: bool = False
    more_than: Annotated[tuple[int, str], BeforeValidator(_amount)] = (0, "events")
    within: Annotated[Duration, Field(le=timedelta(days=90))] = timedelta(0)
    severity: Severity = ""
    weight: float = Field(0, ge=0, le=100)
    technique: str = Field("", pattern=r"^(T\d{4}(\.\d{3})?( .{1,100})?)?$")
    most_a_day: int = Field(20, ge=1, le=1000)
    enabled: bool = True

    @model_validator(mode="after")
    def _is_meaningful(self) -> "_RuleTable":
        if bool(self.severity) == bool(self.weight):
            raise ValueError("give either a severity, to raise an alert, or a weight, to add to the score")
        if not (self.actions or self.resources or self.destinations):
            raise ValueError("it would match every event; give actions, resources or destinations")
        if self.within and not self.more_than[0]:
            raise ValueError("within needs an amount in more_than")
        return self


def read_rules(tables: dict[str, Any], config: Path | None) -> list[Rule]:
    if len(tables) > MOST_RULES:
        raise InputError(f"there are {len(tables):,} rules, and the limit is {MOST_RULES}")
    rules = []
    for name, table in tables.items():
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name) or not isinstance(table, dict):
            advice = "write each as a table [rules.NAME], named with up to 60 letters, digits, - and _"
            raise InputError(f"{_place(config, name, '')}rule {name[:60]}: {advice}")
        try:
            checked = _RuleTable(**plain_keys(table))
        except ValidationError as error:
            fault = error.errors()[0]
            key = str(fault["loc"][0]) if fault["loc"] else ""
            reason = "there is no such key" if fault["type"] == "extra_forbidden" else fault["msg"]
            where = f"{_place(config, name, key)}rule {name}{f', {key}' if key else ''}"
            raise InputError(f"{where}: {reason.removeprefix('Value error, ')}") from error
        amount, unit = checked.more_than
        converted: dict[str, Any] = {"more_than": amount, "unit": unit, "within": in_millis(checked.within)}
        rules.append(Rule(name, **(checked.model_dump() | converted)))
    return rules


def _place(config: Path | None, name: str, key: str) -> str:
    """Return the file and the line of a rule's key, or else of its table, to go before a message."""
    lines = config.read_text("utf-8-sig").splitlines() if config else []
    heading = re.compile(rf"\s*\[\s*(?i:rules)\s*\.\s*[\"']?{re.escape(name)}[\"']?\s*\]")
    first = next((number for number, line in enumerate(lines) if heading.match(line)), None)
    if first is None:
        return f"{config}: " if config else ""
    for number, line in enumerate(lines[first + 1 :], first + 1):
        if line.lstrip().startswith("["):
            break
        if key and line.partition("=")[0].strip().lower().replace("-", "_") == key:
            return f"{config}, line {number + 1}: "
    return f"{config}, line {first + 1}: "
