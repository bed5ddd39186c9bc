"""What the benchmarks share: the footage, the clock and their tables."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path


def data_folder() -> Path:
    folder = os.environ.get("SHOALWATCH_DATA")
    if not folder:
        sys.exit("set SHOALWATCH_DATA to the folder of real footage")
    return Path(folder)


def cpu_s(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def print_header(*columns: str) -> None:
    """Begin a Markdown table."""
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object) -> None:
    """A float is given to two decimal places."""
    texts = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)
