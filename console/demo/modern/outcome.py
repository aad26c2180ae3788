"""Compares the alerts of the live weeks with what really happened in the made-up company."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from conro.console.demo.modern.company import LIVE_START, LOOKALIKES, Company, Window
from conro.console.demo.modern.incidents import INCIDENTS
from conro.sessionizer.events import SECOND
from conro.store.alerts.revisions import Finding

ORDINARY = "ordinary work"


@dataclass(frozen=True)
class Outcome:
    #: It holds each incident's alerts: those on the account that was used, in a session that overlaps one of its acts.
    incidents: dict[str, list[Finding]]
    #: It holds all other alerts, by the look-alike in their session, or else as ordinary work.
    false_alerts: dict[str, list[Finding]]
    person_days: int

    @property
    def caught(self) -> list[str]:
        return [name for name, alerts in self.incidents.items() if alerts]

    @property
    def missed(self) -> list[str]:
        return [name for name, alerts in self.incidents.items() if not alerts]

    @property
    def false_count(self) -> int:
        return sum(map(len, self.false_alerts.values()))

    @property
    def false_rate(self) -> float:
        """The number of false alerts per 1,000 person-days."""
        return 1000 * self.false_count / self.person_days

    def in_words(self) -> list[str]:
        causes = [f"{name} ({len(alerts)})" for name, alerts in self.false_alerts.items() if alerts]
        quiet = sum(not self.false_alerts[episode.name] for episode in LOOKALIKES)
        sentences = [
            f"Incidents caught: {len(self.caught)} of {len(self.incidents)}. "
            f"Missed: {', '.join(self.missed) or 'none'}.",
            f"False alerts: {self.false_count} in {self.person_days:,} person-days, "
            f"or {self.false_rate:.1f} per 1,000. Raised during: {', '.join(causes) or 'nothing'}.",
            f"Look-alikes that raised no alert: {quiet} of {len(LOOKALIKES)}.",
        ]
        return [line for sentence in sentences for line in textwrap.wrap(sentence, 110, subsequent_indent="  ")]


def judge(company: Company, alerts: Iterable[Finding]) -> Outcome:
    """Sort the alerts' last revisions. One that was withdrawn, or merged into another, does not count."""
    incidents: dict[str, list[Finding]] = {episode.name: [] for episode in INCIDENTS}
    false_alerts: dict[str, list[Finding]] = {episode.name: [] for episode in LOOKALIKES} | {ORDINARY: []}
    for alert in alerts:
        if alert["end_time"] < LIVE_START * SECOND or alert["unmapped"].get("closed_as"):
            continue
        if incident := _episode_in(alert, company.incidents):
            incidents[incident].append(alert)
        else:
            false_alerts[_episode_in(alert, company.lookalikes) or ORDINARY].append(alert)
    return Outcome(incidents, false_alerts, company.person_days)


def _episode_in(alert: Finding, windows: list[Window]) -> str | None:
    """Name the episode that overlaps the alert's session. Of several, name the one that it overlaps the longest."""
    user = alert["unmapped"]["user"].lower()
    start = alert["start_time"] // SECOND
    end = alert["end_time"] // SECOND
    overlaps = [
        (min(end, int(window.end)) - max(start, int(window.start)), window.episode.name)
        for window in windows
        if window.account.user == user
    ]
    seconds, name = max(overlaps, default=(-1, None))
    return name if seconds >= 0 else None
