"""`conro explain`"""

import sys
from collections.abc import Iterator

import numpy as np

from conro.console.desk.desk import Desk
from conro.console.desk.masking import Mask
from conro.console.desk.story import Story
from conro.console.preparation import Setup
from conro.console.terminal import say
from conro.store.alerts.following import find_alert

MOST_EVENTS, MOST_OF_NEIGHBOURS, MOST_CHARACTERS = 200, 10, 150
_BARS, _SHADES = "▁▂▃▄▅▆▇█", " .:-=+*#%@"


def explain(setup: Setup, alert: str) -> None:
    id_, desk = find_alert(setup.workdir, alert)["finding_info"]["uid"], Desk(setup)
    story, mask = Story.of(desk, id_), Mask(desk, setup.settings.mask_names)
    say(*_why(story, mask), "", *_host(story, mask), "", *_timeline(story, mask))
    if case := story.alert.finding["unmapped"].get("similar_case"):
        say(
            "",
            f"A similar known case ({case['origin']}; similarity {case['similarity']})",
            f"  {case['text']}",
            f"  {case['caveat']}",
        )
    if (image := story.image()) is not None:
        say("", "The behaviour image: this day and the two working days before")
        print("\n".join(_in_colour(image) if sys.stdout.isatty() else _in_grey(image)))


def _why(story: Story, mask: Mask) -> Iterator[str]:
    user, finding, when = story.case.user, story.alert.finding, story.desk.when
    about, person = finding["unmapped"], mask.about(user)
    manager = f"reports to {person['manager']}" if "manager" in person else None
    yield ", ".join(filter(None, [mask.person(user), person.get("role"), manager]))
    span, case = " to ".join(when(finding[name]) for name in ("start_time", "end_time")), story.case
    yield f"{span} ({story.desk.zone.key}) on {mask.host(story.pc, user)}"
    yield f"alert {story.alert.id}, {story.alert.state}; the case has {len(case.open)} open of {len(case.alerts)}"
    yield from (f"verdict: {one.verdict}, by {one.by}: {mask.text(one.why, user)}" for one in story.alert.decisions)
    if story.alert.is_reopened:
        yield "it was judged benign, and is open again because its session has had new evidence since"
    if story.case.is_watched:
        yield "on the watchlist"
    yield ""
    yield f"Why: about 1 ordinary session in {about['rarity']:,} scores as high"
    yield from (f"  - {mask.text(reason['text'], user)}" for reason in about["reasons"])
    if recent := [one for one in story.history if one.start <= finding["start_time"]][-60:]:
        levels = np.clip(np.log10([one.rarity for one in recent]) * len(_BARS) / 6, 0, len(_BARS) - 1).astype(int)
        yield f"  risk since {when(recent[0].start, '%F')}: {''.join(_BARS[level] for level in levels)}"


def _host(story: Story, mask: Mask) -> Iterator[str]:
    owner = story.owner
    usual = (
        f"is usually used by {mask.person(owner[0])} ({owner[1]} of {owner[2]} sessions)"
        if owner
        else "has no usual owner"
    )
    yield f"The host {usual}"
    yield from [f"  {mask.person(one.session.user)} {one.relation}" for one in story.visitors] or [
        "  nobody else used it within a day"
    ]
    if story.suspect:
        yield "  This may have been someone else: if the password was stolen, label the alert compromised"


def _timeline(story: Story, mask: Mask) -> Iterator[str]:
    user, when = story.case.user, story.desk.when
    yield "Timeline; * is new for this person, or more than usual"
    for session in story.timeline:
        one, is_chosen = session.brief, session.brief.session_id == story.alert.session_id
        marks = [
            *["ALERT"] * one.alert,
            *(last.verdict for last in session.decisions[-1:]),
            *(words for words, _ in session.counts),
        ]
        span = f"{when(one.start)} to {when(one.end, '%H:%M')}"
        yield f"{'>' if is_chosen else ' '} {span} on {mask.host(one.pc, user)}: {', '.join(marks)}"
        if is_chosen or session.moved_data:
            shown = session.notable(MOST_EVENTS if is_chosen else MOST_OF_NEIGHBOURS)
            for event in shown:
                detail = mask.text(event.detail, user)[:MOST_CHARACTERS]
                verb = event.verb + " (inferred)" * event.inferred
                yield f"    {'*' if event.is_unusual else ' '} {when(event.time, '%H:%M:%S')} {verb} {detail}".rstrip()
            yield from [f"      and {one.events - len(shown):,} other events"] * (one.events > len(shown))


def _in_colour(image: np.ndarray) -> Iterator[str]:
    for upper, lower in zip(image[::2].tolist(), image[1::2].tolist(), strict=True):
        cells = ("\x1b[38;2;{};{};{};48;2;{};{};{}m▀".format(*a, *b) for a, b in zip(upper, lower, strict=True))
        yield f"  {''.join(cells)}\x1b[0m"


def _in_grey(image: np.ndarray) -> Iterator[str]:
    """The three days side by side."""
    for row in (image.reshape(-1, 2, *image.shape[1:]).max(1) / 256 * len(_SHADES)).astype(int):
        yield "  " + " | ".join("".join(_SHADES[level] for level in day) for day in row.T)
