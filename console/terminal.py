"""Writes results to stdout, and progress and warnings to stderr. Text from logs is escaped on the way."""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from conro.sessionizer.progress import Progress

#: Where stderr is not a terminal, progress is printed as a line this often.
LINE_SECONDS = 10


def plain(text: str) -> str:
    """Escape every control character, so that text from a log can neither move the cursor nor forge a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(*lines: str) -> None:
    print("\n".join(map(plain, lines)), flush=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def when(millis: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(millis / 1000))


def say_table(rows: Sequence[Sequence[str]], last_is_text: bool = False, left: int = 1) -> None:
    """Print a table whose first row is its heading. The first `left` columns are aligned left, the others right."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if last_is_text:
        widths[-1] = 0
    for row in cells:
        say("  ".join([*map(str.ljust, row[:left], widths), *map(str.rjust, row[left:], widths[left:])]).rstrip())


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Show progress as a bar on a terminal, and as a line now and then anywhere else."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[text]}"),
    )
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as shown:
        bar = shown.add_task("starting", total=None, text="")

        def update(task: str, done: float, total: float | None) -> None:
            shown.tasks[0].total = total  # `update` would take None to mean "unchanged".
            shown.update(bar, description=plain(task), completed=done, text=_amount(done, total))

        yield update


@contextmanager
def showing_log() -> Iterator[None]:
    """Print what conro's own modules log, for a command that runs for long. The libraries' logs stay hidden."""
    logger = logging.getLogger("conro")
    handler = _LogLines()
    disabled_before = logging.root.manager.disable
    logging.disable(logging.NOTSET)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.propagate = True
        logger.removeHandler(handler)
        logging.disable(disabled_before)


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        with suppress(OSError):  # A full disk or a closed pipe must not stop the work.
            note(f"{moment} {record.levelname} {record.getMessage()}")


class _Lines:
    def __init__(self) -> None:
        self._said = time.monotonic() - LINE_SECONDS + 2  # The first line comes after two seconds.
        self._lock = threading.Lock()

    def __call__(self, task: str, done: float, total: float | None) -> None:
        with self._lock:
            if time.monotonic() - self._said >= LINE_SECONDS:
                self._said = time.monotonic()
                note(f"{task}: {_amount(done, total)}")


def _amount(done: float, total: float | None) -> str:
    return f"{done:,.0f}" + (f" of {total:,.0f}" if total else "")
