"""Running commands in this process, so that their cost can be measured without that of starting Python."""

import contextlib
import io
import json
from typing import Any

from shoalwatch.main import build_app


def run_command(*arguments: object) -> str:
    """Gives what the command printed."""
    words = [str(argument) for argument in arguments]
    printed = io.StringIO()
    errors = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(errors):
        status = build_app(only=words[0])(words, standalone_mode=False)
    if status:
        raise SystemExit(errors.getvalue())
    return printed.getvalue()


def evaluation(*arguments: object) -> dict[str, Any]:
    """The report of `shoalwatch evaluate`."""
    return json.loads(run_command("evaluate", *arguments, "--json"))
