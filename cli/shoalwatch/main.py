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

_COMMANDS = ("demo", "analyse", "reprocess", "track", "adapt", "home-range", "collector", "explorer", "export")
_GROUPS = ("agent", "alerts", "fleet", "master", "users", "study", "train", "evaluate")
_LOGGED_PACKAGES = (
    "shoalwatch",
    "shoalwatch_agent",
    "shoalwatch_explorer",
    "shoalwatch_sync",
    "shoalwatch_tables",
    "shoalwatch_training",
)


def build_app(only: str | None = None) -> typer.Typer:
    """With `only` one command's name, the others are not loaded."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    names = [*_COMMANDS, *_GROUPS]
    if only in names:
        names = [only]
    for name in names:
        identifier = name.replace("-", "_")
        module = import_module(f"shoalwatch.commands.{identifier}")
        if name in _GROUPS:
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
    _prepare_process()
    _start_logging()
    command = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        build_app(only=command)()
    except Exception as error:
        mistake = _as_mistake(error)
        if mistake is None:
            raise
        report(mistake)
        sys.exit(1)


def _prepare_process() -> None:
    # Each camera has a thread. Pools within libraries only add spinning, and must be sized before import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Records and rows are many small objects. At the default threshold, seeking cycles takes a third of the time.
    gc.set_threshold(50_000)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]


def _start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting())
    logging.basicConfig(handlers=[handler], level=logging.ERROR)
    for package in _LOGGED_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


def _as_mistake(error: Exception) -> str | None:
    """The line to show for an error that the user can put right. Any other error keeps its traceback."""
    from shoalwatch_models.bundle import BundleError

    if isinstance(error, InputError | BundleError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "this computer has too little memory for that input; give it in smaller parts"
    if isinstance(error, ModuleNotFoundError):
        return missing_extra(error)
    return None
