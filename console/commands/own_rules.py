"""`conro rules`"""

from collections import Counter

from conro.console.preparation import Setup
from conro.console.terminal import note, say, say_table, when
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.triage.rules import Rule, store_rules, stored_rules

MOST_SHOWN = 50


def list_rules(setup: Setup) -> None:
    rows = [
        [rule.name, "on" if rule.enabled else "off", rule.severity or f"adds {rule.weight:g}"]
        for rule in stored_rules(setup.workdir)
    ]
    say_table([["rule", "state", "effect"], *rows], left=3)


def apply_rules(setup: Setup, by: str) -> None:
    rules = setup.rules()
    if rules is None:
        raise InputError("give --config with a file of [rules.NAME] tables; an empty [rules] removes them all")
    _warn_of_unknown_names(setup, rules)
    say(*store_rules(setup.workdir, rules, by) or ["no rule changed"])


def try_rules(setup: Setup, name: str | None, start: str | None, end: str | None) -> None:
    """Show what the rules would have matched in the stored sessions. Rules that are switched off are tried too."""
    from conro.pipeline.rules.alerts import reason_of
    from conro.pipeline.rules.hits import rule_hits
    from conro.sessionizer.columnar.columns import as_rows, millis
    from conro.store.sessions.history import in_closing_order

    rules = [rule for rule in setup.rules() or stored_rules(setup.workdir) if name in (None, rule.name)]
    if not rules:
        raise InputError(f'no rule is called "{name}"' if name else "there are no rules; give them with --config")
    _warn_of_unknown_names(setup, rules)
    with as_input_error():
        first, last = setup.calendar.span(start or "1970-01-02", end or "2200-01-01")
    job = setup.unprepared_job()
    shown: list[list[str]] = []
    daily: Counter[tuple[str, str]] = Counter()
    for sessions in in_closing_order(setup.workdir, first, last):
        sessions = sessions.filter((millis(sessions["start"]) >= first) & (millis(sessions["start"]) <= last))
        for row, hits in rule_hits(job, sessions, rules).items():
            (session,) = as_rows(sessions.select(["start", "user", "pc"])[row : row + 1])
            for hit in hits:
                daily[hit.rule.name, when(session["start"])[:10]] += 1
                shown.append([when(session["start"]), session["user"], session["pc"], reason_of(hit).observed])
        shown = sorted(shown)[-MOST_SHOWN:]
    if shown:
        say_table([["start", "user", "host", f"the latest {len(shown)}"], *shown], last_is_text=True, left=4)
    for rule in rules:
        counts = [count for (its_name, _), count in daily.items() if its_name == rule.name]
        effect = "raised an alert on" if rule.severity else f"added {rule.weight:g} to the score of"
        say(f"{rule.name} would have {effect} {sum(counts):,} sessions, at most {max(counts, default=0):,} in a day")
        if rule.severity and max(counts, default=0) > rule.most_a_day:
            note(f"{rule.name} would have reached its cap of {rule.most_a_day} alerts a day")


def _warn_of_unknown_names(setup: Setup, rules: list[Rule]) -> None:
    people = setup.parser.names.directory.people.values()
    for rule in rules:
        for column, names in ("department", rule.teams + rule.except_teams), ("role", rule.roles + rule.except_roles):
            for name in set(names) - {person.get(column, "").lower() for person in people}:
                note(f'rule {rule.name}: nobody in the directory has the {column} "{name}"')
