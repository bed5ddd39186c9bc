"""Finding programs, running the command line, and waiting for what it does."""

import csv
import importlib.util
import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHOALWATCH = [sys.executable, "-m", "shoalwatch"]
_POLL_S = 0.02


def lacking(reason):
    """Skip the test. CI installs everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    """The path of a program that the test cannot do without."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:{ROOT}/build/servers/bin")
    if not path:
        lacking(f"install {name} to run this test")
    return path


def needs_training():
    if not importlib.util.find_spec("torch"):
        lacking("run `make train-setup` to test training")


def wait_for(condition, seconds=90):
    """Gives the first true value that `condition` returns."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(_POLL_S)


def shoalwatch(*arguments, code=0, **options):
    """Run a command in a process of its own. It must end with the status `code`, and without a traceback."""
    done = subprocess.run([*SHOALWATCH, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def commands(group, path=()):
    """Each command below a group, with its whole name, such as `fleet status`."""
    for name, command in group.commands.items():
        words = (*path, name)
        if hasattr(command, "commands"):
            yield from commands(command, words)
        else:
            yield " ".join(words), command


def table(text):
    """The rows of CSV text."""
    return list(csv.DictReader(io.StringIO(text)))
