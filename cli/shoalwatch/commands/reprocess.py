import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from shoalwatch import options
from shoalwatch.console import progress_bar, report
from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from shoalwatch.reprocessing.run import Reprocessing

_PROGRESS_LINE_S = 30  # Where there is no terminal for a progress bar.


def reprocess(
    videos: options.Sources,
    db: options.Database,
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Local processes; else one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of those.")] = None,
    device: Annotated[
        str | None, Option(metavar="ID", help="Whose footage it is; else whoever has sent it, or `archive`.")
    ] = None,
    profile: options.Profile = None,
    config: options.Config = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    fps: options.Fps = None,
    camera: options.Camera = None,
) -> None:
    """Analyse an archive into the master, on many processes or machines. Give it again to resume."""
    settings, site = options.chosen_settings(
        config, profile=profile, camera=camera, fps=fps, timezone=timezone, date_order=date_order
    )
    if workers and scheduler:
        raise InputError("give either --workers or --scheduler")

    from shoalwatch.passed_over import report_passed_over
    from shoalwatch.reprocessing.run import Reprocessing
    from shoalwatch_agent.files.footage import find_footage
    from shoalwatch_agent.files.series import Still
    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.stills.pipeline import StillPipeline
    from shoalwatch_agent.video.start_time import parse_start
    from shoalwatch_sync.master.database import open_master
    from shoalwatch_sync.records import NAME_PATTERN

    if device and not re.fullmatch(NAME_PATTERN, device):
        raise InputError("--device should be up to 64 letters, digits, dots, dashes or underscores")
    began = parse_start(start) if start else None
    footage = find_footage(videos)
    stills = [still for series in footage.series for still in series.stills()]
    batches: dict[str, tuple[Pipeline | StillPipeline, Sequence[Path | Still]]] = {}
    if footage.videos:
        batches["videos"] = Pipeline(settings, site), footage.videos
    if stills:
        batches["pictures"] = StillPipeline(settings, site), stills
    master = open_master(db, write=True)
    report_passed_over(footage)
    failed = 0
    for kind, (pipeline, files) in batches.items():
        failed += _run(Reprocessing(master, pipeline, files, device=device, start=began), kind, scheduler, workers)
    raise Exit(failed > 0 or bool(footage.unreadable))


def _run(work: "Reprocessing", kind: str, scheduler: str | None, workers: int | None) -> int:
    """Gives the number of files that failed."""
    from shoalwatch.reprocessing.cluster import connected
    from shoalwatch_sync.support.supervision import Every

    total = len(work.waiting)
    print(f"Analysis {work.analysis}: {total} {kind} to do, and {work.done_before} done before.", flush=True)
    if not total:
        return 0
    failed = 0
    line_due = Every(_PROGRESS_LINE_S, at_once=False)
    with connected(scheduler, workers, total) as client, progress_bar() as progress:
        task = progress.add_task("Reprocessing", total=total)
        for count, outcome in enumerate(work.outcomes(client), 1):
            progress.advance(task)
            if outcome.failure:
                failed += 1
                report(f"{outcome.file}: {outcome.failure}")
            if progress.disable and line_due():
                print(f"{count} of {total}", flush=True)
    print(f"{total - failed} done, {failed} failed. `shoalwatch export jobs` lists them.")
    return failed
