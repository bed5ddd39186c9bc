from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from shoalwatch import options
from shoalwatch.console import progress_bar, report
from shoalwatch_sync.errors import InputError


def analyse(
    videos: options.Sources,
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")],
    profile: options.Profile = None,
    config: options.Config = None,
    overlay: Annotated[bool, Option("--overlay", help="Also write each source with its fish drawn on.")] = False,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="One source's boxes, to use in place of detecting.")
    ] = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    fps: options.Fps = None,
    camera: options.Camera = None,
) -> None:
    """Find, follow, name and count the fish in videos or still pictures, and write the results as files."""
    settings, site = options.chosen_settings(config, profile, timezone, fps, camera, date_order)

    from shoalwatch.analysing import Job, analyse_series, analyse_video
    from shoalwatch.tally import Tally, print_tallies
    from shoalwatch_agent.files.box_tables import read_boxes
    from shoalwatch_agent.files.footage import RESULT_SUFFIX
    from shoalwatch_agent.files.results import beside, result_stems
    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.stills.pipeline import StillPipeline
    from shoalwatch_agent.video.start_time import parse_start

    began = parse_start(start) if start else None
    footage = options.chosen_footage(videos)
    stems = result_stems([*footage.videos, *(series.path for series in footage.series)], out)
    if boxes and (len(stems) > 1 or (footage.videos and settings.traits.measures_stock)):
        raise InputError(
            "--boxes is for one video, with the reef profile, or one series of pictures; a tank's metrics need outlines"
        )
    if boxes and boxes.resolve() in {beside(stems[0], ending).resolve() for ending in (".txt", RESULT_SUFFIX)}:
        raise InputError(f"the results would replace {boxes}; choose another --out")
    given = read_boxes(boxes) if boxes else None

    analyses: list[Callable[[Job], Tally]] = []
    if footage.videos:
        for_videos = Pipeline(settings, site, boxes=given)
        analyses += [partial(analyse_video, for_videos, path) for path in footage.videos]
    if footage.series:
        for_pictures = StillPipeline(settings, site, given)
        analyses += [partial(analyse_series, for_pictures, series) for series in footage.series]
    tallies = []
    with progress_bar() as progress:
        task = progress.add_task("Analysing", total=len(stems))

        def show(sources_done: int, share: float) -> None:
            progress.update(task, completed=sources_done + share)

        for done, (analysis, stem) in enumerate(zip(analyses, stems, strict=True)):
            try:
                tallies.append(analysis(Job(stem, began, overlay, partial(show, done))))
            except InputError as error:
                report(str(error))

    if tallies:
        late = int((given.frames > tallies[0].frames).sum()) if given else 0
        if late:
            report(f"{boxes}: {late} boxes lie past the last frame, and were left out", "Warning")
        print_tallies(tallies, settings.profile)
        print(f"Results for {len(tallies)} of {len(stems)} {'sources' if footage.series else 'videos'} are in {out}")
    if footage.others:
        print(f"Files passed over, as neither videos nor pictures: {len(footage.others)}")
    for doubt, sources in Counter(tally.doubt for tally in tallies if tally.doubt).items():
        print(f"The start time of {sources} is marked as in doubt: {doubt}.")
    raise Exit(len(tallies) < len(stems) or bool(footage.unreadable))
