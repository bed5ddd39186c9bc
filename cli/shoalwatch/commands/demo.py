import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from shoalwatch import options
from shoalwatch_sync.errors import InputError

_DATABASE = Path("demo.db")


def demo(
    videos: Annotated[
        list[Path] | None, Argument(metavar="[VIDEO...]", help="Videos, pictures or folders; else simulated scenes.")
    ] = None,
    db: Annotated[Path, Option(metavar="FILE", help="The master database. The outbox goes in FILE.agent.")] = _DATABASE,
    until_synced: Annotated[bool, Option("--exit", help="Stop once every record is in the master.")] = False,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The explorer's port; else any that is free.")] = 0,
    profile: options.Profile = None,
    config: options.Config = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    fps: options.Fps = None,
    camera: options.Camera = None,
) -> None:
    """Run a broker, a collector, an agent and the explorer on this computer, and show the records arriving."""
    settings, site = options.chosen_settings(
        config, profile=profile, camera=camera, fps=fps, timezone=timezone, date_order=date_order
    )
    paths = _found(videos or [])
    print("Starting. The first run compiles a few kernels, which takes some seconds.", flush=True)

    from shoalwatch.demo.running import Demo
    from shoalwatch.passed_over import report_passed_over
    from shoalwatch_agent.files.footage import find_footage
    from shoalwatch_agent.video.start_time import parse_start

    began = parse_start(start) if start else None
    report_passed_over(find_footage(paths))
    if db.exists():
        print(f"This adds to {db}, and keeps the records and verdicts that are there. Delete it to start afresh.")
    went_well = Demo(
        db=db, videos=paths, camera=settings, site=site, start=began, port=port, until_synced=until_synced
    ).run()
    print(f"See it again with: shoalwatch explorer --db {db}")
    raise Exit(not went_well)


def _found(videos: list[Path]) -> list[Path]:
    """The agent would wait for ever for a path that was mistyped. A shell leaves ~ alone in a path with quotes."""
    paths = [Path(os.path.expanduser(video)) for video in videos]  # noqa: PTH111  (It accepts a file named ~x.mp4.)
    if paths and not any(os.path.lexists(path) for path in paths):
        raise InputError(f"{paths[0]}: no such file or folder")
    return paths
