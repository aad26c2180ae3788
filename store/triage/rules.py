"""The security team's own rules, as the workdir holds them. A running stream reads them again when they change."""

from dataclasses import asdict, dataclass

from conro.store.files.locations import listing
from conro.store.files.notes import read_cached, read_note, write_note
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir

_FILE = "desk/rules.json"
_FLOODS = "state/rule-floods"


@dataclass(frozen=True)
class Rule:
    """An empty list of patterns or names sets no condition."""

    name: str
    actions: list[str]
    resources: list[str]
    destinations: list[str]
    teams: list[str]
    except_teams: list[str]
    roles: list[str]
    except_roles: list[str]
    watchlist: bool
    more_than: int  # It is 0 where one event is enough.
    unit: str  # events, bytes, pages or rows
    within: int  # in milliseconds, or 0 for within one session
    severity: str  # A rule with a severity raises an alert. One without only adds its weight.
    weight: float
    technique: str
    most_a_day: int
    enabled: bool


def stored_rules(workdir: Workdir) -> list[Rule]:
    return [Rule(**fields) for fields in read_cached(workdir / _FILE).get("rules", [])]


def store_rules(workdir: Workdir, rules: list[Rule], by: str) -> list[str]:
    """Replace the rules, and return the changes in words. Each change is audited."""
    before = {rule.name: rule for rule in stored_rules(workdir)}
    after = {rule.name: rule for rule in rules}
    changes = []
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) != after.get(name):
            what = "rule removed" if name not in after else "rule changed" if name in before else "rule added"
            given = {key: value for key, value in asdict(after.get(name) or before[name]).items() if value}
            audit(workdir, Act(now(), by, what, detail=str(given)))
            (workdir / _FLOODS / f"{name}.json").unlink(missing_ok=True)
            changes.append(f"{what}: {name}")
    if changes:
        write_note(workdir / _FILE, {"rules": [asdict(rule) for rule in rules]})
    return changes


def note_flood(workdir: Workdir, rule: Rule, day: str) -> None:
    path = workdir / _FLOODS / f"{rule.name}.json"
    if read_note(path).get("day") != day:
        write_note(path, {"rule": rule.name, "day": day, "cap": rule.most_a_day})


def flood_warnings(workdir: Workdir) -> list[str]:
    """Name the rules that have reached their cap since they were last changed."""
    floods = (read_note(path) for path in listing(workdir / _FLOODS, "*.json"))
    return [
        f"the rule {flood['rule']} reached its cap of {flood['cap']} alerts on {flood['day']}, and raised no more"
        for flood in floods
    ]
