"""The `shoalwatch` command."""

import gc
import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from shoalwatch.console import report
from shoalwatch_sync.errors import InputError, missing_extra
from shoalwatch_sync.support.logs import Redacting

_COMMANDS = "demo analyse reprocess track adapt home-range collector explorer export"
_GROUPS = "agent alerts fleet master users study train evaluate"


def build_app(only: str | None = None) -> typer.Typer:
    """With `only` one command's name, the others are not loaded."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    names = f"{_COMMANDS} {_GROUPS}".split()
    for name in [only] if only and only in names else names:
        module = import_module(f"shoalwatch.commands.{(identifier := name.replace('-', '_'))}")
        if name in _GROUPS.split():
            app.add_typer(module.app, no_args_is_help=True)
        else:
            app.command()(getattr(module, identifier))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("shoalwatch"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Watch fish through fixed cameras."""


def main() -> None:
    # Each camera has a thread. Pools within libraries only add spinning, and must be sized before import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    gc.set_threshold(50_000)  # Records and rows are many small objects; a third of the time went on seeking cycles.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    (handler := logging.StreamHandler()).setFormatter(Redacting())
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    for package in ("shoalwatch", "shoalwatch_agent", "shoalwatch_sync", "shoalwatch_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        build_app(*sys.argv[1:2])()
    except Exception as error:
        from shoalwatch_models.bundle import BundleError

        if isinstance(error, InputError | BundleError):
            report(str(error))
        elif isinstance(error, OSError) and error.filename:
            report(f"{error.filename}: {error.strerror}")
        elif isinstance(error, MemoryError):
            report("this computer has too little memory for that input; give it in smaller parts")
        elif isinstance(error, ModuleNotFoundError) and (advice := missing_extra(error)):
            report(advice)
        else:
            raise
        sys.exit(1)
