"""The table of times and memory that `everything` fills."""

import subprocess
import time
from collections import defaultdict
from typing import NamedTuple

import psutil
import typer

from benchmarks.common import print_row
from harness.support import SHOALWATCH, commands, program
from shoalwatch.main import build_app

COMMANDS = {name for name, _ in commands(typer.main.get_command(build_app()))}


class Timing(NamedTuple):
    took_s: float
    memory_mb: float | None


class Timings:
    """Each row has a timing on a small input, and then one on a large input."""

    def __init__(self) -> None:
        self.untimed_commands = set(COMMANDS)
        self._rows: defaultdict[str, list[Timing]] = defaultdict(list)

    def run(self, *arguments: object, about: str = "", typed: str = "") -> None:
        """In a process of its own. GNU time starts it, or its peak would count this process's memory too."""
        words = list(map(str, arguments))
        began_s = time.monotonic()
        command = [program("time"), "-f", "%M", *SHOALWATCH, *words]
        done = subprocess.run(command, input=typed, capture_output=True, text=True)
        took_s = time.monotonic() - began_s
        assert done.returncode == 0, (words, done.stdout, done.stderr)
        peak_kb = int(done.stderr.split()[-1])
        self._rows[f"{_command_in(words)} {about}".strip()].append(Timing(took_s, peak_kb / 1000))

    def add(self, name: str, took_s: float, process: subprocess.Popen | None = None) -> None:
        """With the memory that a process holds now, if one is given."""
        memory_mb = psutil.Process(process.pid).memory_info().rss / 1e6 if process else None
        self._rows[name].append(Timing(took_s, memory_mb))

    def print_new_rows(self) -> None:
        for name, timings in self._rows.items():
            cells = []
            for timing in timings:
                cells += [timing.took_s, f"{timing.memory_mb:.0f}" if timing.memory_mb else ""]
            print_row(name, *cells)
            self.untimed_commands -= {command for command in COMMANDS if name.startswith(command)}
        self._rows.clear()


def _command_in(words: list[str]) -> str:
    two_words = " ".join(words[:2])
    return two_words if two_words in COMMANDS or words[0] == "export" else words[0]
