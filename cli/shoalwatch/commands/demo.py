from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from shoalwatch import options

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
    print("Starting. The first run compiles a few kernels, which takes some seconds.", flush=True)

    from shoalwatch.demo.running import Demo
    from shoalwatch.passed_over import report_passed_over
    from shoalwatch_agent.files.footage import find_footage
    from shoalwatch_agent.video.start_time import parse_start

    began = parse_start(start) if start else None
    if videos:
        report_passed_over(find_footage(videos))
    went_well = Demo(
        db=db, videos=videos or [], camera=settings, site=site, start=began, port=port, until_synced=until_synced
    ).run()
    print(f"See it again with: shoalwatch explorer --db {db}")
    raise Exit(not went_well)
