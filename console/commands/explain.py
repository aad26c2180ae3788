"""`conro explain`"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from conro.console.desk.chart import LEAST_POWER
from conro.console.desk.desk import Desk
from conro.console.desk.events import quantity
from conro.console.desk.masking import Mask
from conro.console.desk.rendering import state_in_words
from conro.console.desk.story import Story
from conro.console.desk.timeline import Row
from conro.console.plurals import counted
from conro.console.preparation import Setup
from conro.console.terminal import say

MOST_CHARACTERS = 150
RISK_SESSIONS = 60
_BARS = "▁▂▃▄▅▆▇█"
_SHADES = " .:-=+*#%@"


def explain(setup: Setup, alert: str) -> None:
    desk = Desk(setup)
    story = Story(desk, alert)
    mask = Mask(desk, setup.settings.mask_names)
    say(*_standing(story, mask), "", *_why(story, mask), "", *_host(story, mask), "", *_timeline(story, mask))
    if case := mask.similar_case(story.alert.finding):
        heading = f"A similar known case ({case['origin']}; similarity {case['similarity']})"
        say("", heading, f"  {case['text']}", f"  {case['caveat']}")
    image = story.image()
    if image is not None:
        say("", "The behaviour image: this day and the two working days before")
        print("\n".join(_in_colour(image) if sys.stdout.isatty() else _in_grey(image)))


def _standing(story: Story, mask: Mask) -> Iterator[str]:
    case = story.case
    alert = story.alert
    person = mask.about(case.user)
    manager = f"reports to {person['manager']}" if "manager" in person else None
    yield ", ".join(filter(None, [mask.person(case.user), person.get("role"), manager]))
    span = f"{story.desk.when(story.start)} to {story.desk.when(story.end)} ({story.desk.zone.key})"
    yield f"{span} on {mask.host(story.pc, case.user)}"
    yield f"alert {alert.id}, {alert.state}; case {case.id} has {len(case.open)} open of {len(case.alerts)}"
    if len(story.revisions) > 1:
        yield f"this is revision {alert.finding['unmapped']['revision']}"
    if alert.finding["unmapped"].get("ongoing"):
        yield "the session is still going on"
    for one in alert.decisions:
        why = " ".join(mask.note(one.why, one.by, case.user).split())
        yield f"verdict: {state_in_words(one.verdict)}, by {one.by or 'the labels topic'}: {why}"
    if alert.is_reopened:
        yield "it was judged benign, and is open again because its session has had new evidence since"
    if case.is_watched:
        yield "on the watchlist"


def _why(story: Story, mask: Mask) -> Iterator[str]:
    finding = story.alert.finding
    yield f"Why: about 1 ordinary session in {finding['unmapped']['rarity']:,} scores as high, or fewer"
    yield from (f"  - {reason.text}" for reason in mask.reasons(finding))
    recent = [one for one in story.history if one.start <= story.start][-RISK_SESSIONS:]
    if recent:
        powers = np.log10(np.maximum([one.rarity for one in recent], 1))
        levels = (powers / max(powers.max(), LEAST_POWER) * (len(_BARS) - 1)).round().astype(int)
        yield f"  risk since {story.desk.when(recent[0].start, '%F')}: {''.join(_BARS[level] for level in levels)}"


def _host(story: Story, mask: Mask) -> Iterator[str]:
    if owner := story.owner:
        share = f"{owner.sessions} of {counted(owner.out_of, 'session')}"
        yield f"The host is usually used by {mask.person(owner.user)} ({share})"
    else:
        yield "The host has no usual owner"
    yield from (f"  {mask.person(one.session.user)} {one.relation}" for one in story.visitors)
    if not story.visitors:
        yield "  nobody else used it within a day"
    if story.suspect:
        yield "  This may have been someone else: if the password was stolen, label the alert compromised"


def _timeline(story: Story, mask: Mask) -> Iterator[str]:
    when = story.desk.when
    yield "Timeline; * is behind a reason, new for this person, or more than usual"
    if not story.session:
        yield "> The alert's own session is not stored. It quotes these events:"
        yield from _rows(story, mask, story.quoted)
    for session in story.timeline:
        brief = session.brief
        marks = ["ALERT"] if brief.alert else []
        marks += [state_in_words(last.verdict) for last in session.decisions[-1:]]
        marks += [total.words for total in session.totals]
        pointer = ">" if brief == story.session else " "
        span = f"{when(brief.start)} to {when(brief.end, '%H:%M')}"
        yield f"{pointer} {span} on {mask.host(brief.pc, brief.user)}: {', '.join(marks)}"
        if brief == story.session or session.moved_data:
            yield from _rows(story, mask, session.rows)
            routine = brief.events - sum(row.count for row in session.rows)
            if routine:
                yield f"      and {counted(routine, 'routine event')}"


def _rows(story: Story, mask: Mask, rows: Sequence[Row]) -> Iterator[str]:
    when = story.desk.when
    for row in rows:
        words = row.event.in_words(mask.detail(row.event, story.case.user)[:MOST_CHARACTERS])
        if row.count > 1:
            words += f", and {row.count - 1:,} more until {when(row.until, '%H:%M')}"
            words += f", {quantity(row.amount, row.event.unit)} in all" if row.amount else ""
        yield f"    {'*' if row.is_marked else ' '} {when(row.event.time, '%H:%M:%S')} {words}"


def _in_colour(image: np.ndarray) -> Iterator[str]:
    """Draw two rows of pixels in each line, as a half block's foreground and background."""
    for upper, lower in zip(image[::2].tolist(), image[1::2].tolist(), strict=True):
        cells = ("\x1b[38;2;{};{};{};48;2;{};{};{}m▀".format(*a, *b) for a, b in zip(upper, lower, strict=True))
        yield f"  {''.join(cells)}\x1b[0m"


def _in_grey(image: np.ndarray) -> Iterator[str]:
    """Draw the three days side by side."""
    for row in (image.reshape(-1, 2, *image.shape[1:]).max(1) / 256 * len(_SHADES)).astype(int):
        yield "  " + " | ".join("".join(_SHADES[level] for level in day) for day in row.T)
