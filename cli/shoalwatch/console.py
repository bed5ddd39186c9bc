"""What commands share in talking to a terminal."""

import logging
import signal
import sys
from collections.abc import Iterable, Sequence
from threading import Event
from typing import TYPE_CHECKING

from shoalwatch_sync.support.credentials import redacted
from shoalwatch_sync.support.logs import FewRepeats

if TYPE_CHECKING:
    from rich.progress import Progress

_WIDTH_IN_A_FILE = 200  # Characters.


def report(problem: str, kind: str = "Error") -> None:
    print(f"{kind}: {redacted(' '.join(problem.splitlines()))}", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: Sequence[int] = (0,)) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    table = Table(box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index in text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*("-" if value is None else printable(str(value)) for value in row))
    width = None if sys.stdout.isatty() else _WIDTH_IN_A_FILE
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def printable(text: str) -> str:
    """Without control characters, by which text from a device or a file could steer the terminal."""
    return "".join(filter(str.isprintable, text))


def marked(text: str, simulated: bool) -> str:
    return f"(simulated) {text}" if simulated else text


def progress_bar() -> "Progress":
    """It shows only on a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    return Progress(console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal)


def at_least(count: object, lower_bound: bool) -> str:
    return f">= {count}" if lower_bound else str(count)


def ago(seconds: float) -> str:
    """In the largest unit of which there are at least two."""
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


def stop_signal() -> Event:
    """Set by Ctrl-C or by SIGTERM, so that a service ends between two commits. Its log is kept short from here on."""
    for handler in logging.getLogger().handlers:
        handler.addFilter(FewRepeats())
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
