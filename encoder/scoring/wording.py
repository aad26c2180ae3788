"""Each signal in words: what was observed, what is usual for the person, and the events that it rests on."""

from typing import NamedTuple

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import owners
from conro.sessionizer.profiles.amounts import AMOUNTS, contributions
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.facts import Facts, key_of

_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from 1 January 1970
_MOST_SITES = 3

#: For each signal, what one and several of it are called.
NOUNS = {
    "new_sites": ("new site", "new sites"),
    "odd_hour": ("odd hour", "odd hours"),
    "odd_weekday": ("odd day", "odd days"),
    "away": ("unfamiliar host", "unfamiliar hosts"),
    "drive_away": ("drive on an unfamiliar host", "drives on unfamiliar hosts"),
    "drive_connections": ("drive connection", "drive connections"),
    "files_to_drive": ("file copied to a drive", "files copied to a drive"),
    "files_from_drive": ("file read from a drive", "files read from a drive"),
    "programs_to_drive": ("program copied to a drive", "programs copied to a drive"),
    "files_deleted": ("file deleted", "files deleted"),
    "uploads": ("upload", "uploads"),
    "downloads": ("download", "downloads"),
    "attachments_outside": ("e-mail with attachments to another domain", "e-mails with attachments to other domains"),
    "recipients": ("recipient on one e-mail", "recipients on one e-mail"),
}


class Words(NamedTuple):
    observed: str
    usual: str
    events: list[int]  # places in the session's timeline


class Wording:
    """Of a table of sessions."""

    def __init__(self, context: Context, facts: Facts) -> None:
        self._context, self._facts, self._adds = context, facts, contributions(facts)
        self._bounds, self._spans = facts.bounds.tolist(), context.spans.tolist()
        surges, session = context.surges(), owners(context.site_bounds)
        surging = np.flatnonzero(surges > 0)
        surging = surging[np.lexsort((-surges[surging], session[surging]))]
        code_of = {key_of(name): code for code, name in enumerate(facts.sites)}
        #: For each session, the strongest first: a site's place in `facts.sites`, its recent days and its earlier ones.
        self._surging: list[list[tuple[int, int, int]]] = [[] for _ in range(len(context))]
        columns = session, context.site_keys, context.site_seen
        for row, key, seen in zip(*(column[surging].tolist() for column in columns), strict=True):
            if key in code_of:
                self._surging[row].append((code_of[key], *seen))

    def signal(self, name: str, row: int) -> Words:
        facts, events, baseline = self._facts, slice(*self._bounds[row : row + 2]), self._spans[row][1]
        hour, days_at_hour, on_weekday = self._context.times[row].tolist()

        def before(days: int) -> str:
            return f"on {days} of {baseline} earlier working days"

        if name == "new_sites":
            return self._sites(row, facts.site[events])
        if name == "odd_hour":
            observed = f"active between {hour:02}:00 and {hour:02}:59"
            return Words(observed, f"near that hour {before(days_at_hour)}", _places(facts.hour[events] == hour))
        if name == "odd_weekday":
            weekday = _WEEKDAYS[facts.day[events.start] % 7]
            usual = f"{on_weekday} of {baseline} earlier working days were {weekday}s"
            return Words(f"at work on a {weekday}", usual, [0])
        amount, reached, low, high = self._context.amounts[row, AMOUNTS.index(name)].tolist()
        if name not in self._adds:  # away, or a drive while away
            shown = [0] if name == "away" else _places(facts.action[events] == int(Action.CONNECT))
            return Words(f"used a{'n' * (name == 'away')} {NOUNS[name][0]}", f"did so {before(reached)}", shown)
        adds = self._adds[name][events]
        usual = "no history yet" if not baseline else f"usually {low}" if low == high else f"usually {low} to {high}"
        return Words(f"{amount} {NOUNS[name][amount != 1]}", usual, _places(adds == adds.max()))

    def _sites(self, row: int, visited: np.ndarray) -> Words:
        (recent, baseline), sites = self._spans[row], visited.tolist()
        present = set(sites)
        surging = [site for site in self._surging[row] if site[0] in present]
        codes, lately, before = zip(*surging, strict=True) if surging else ((), (0,), (0,))
        names = [self._facts.sites[code].replace("@", "mail to ", 1)[:80] for code in codes[:_MOST_SITES]]
        listed = ", ".join(names) + f" and {len(codes) - _MOST_SITES} more" * (len(codes) > _MOST_SITES)
        new = set(codes)
        return Words(
            f"new or newly frequent sites: {listed}, on up to {max(lately)} of the last {recent} working days",
            f"on {'at most ' * bool(max(before))}{max(before)} of the {baseline} before",
            [place for place, site in enumerate(sites) if site in new],
        )


def _places(flags: np.ndarray) -> list[int]:
    return flags.nonzero()[0].tolist()
