from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from shoalwatch import options
from shoalwatch.console import report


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
    settings, site = options.chosen_settings(
        config, profile=profile, camera=camera, fps=fps, timezone=timezone, date_order=date_order
    )

    from shoalwatch.analysing import Analysing, read_given_boxes
    from shoalwatch.passed_over import report_passed_over
    from shoalwatch.tally import print_doubts, print_tallies
    from shoalwatch_agent.files.footage import find_footage
    from shoalwatch_agent.files.results import result_stems
    from shoalwatch_agent.video.start_time import parse_start

    began = parse_start(start) if start else None
    footage = find_footage(videos)
    stems = result_stems([*footage.videos, *(series.path for series in footage.series)], out)
    given = read_given_boxes(boxes, footage, stems, settings) if boxes else None
    report_passed_over(footage)
    tallies = Analysing(settings, site, boxes=given, start=began, overlay=overlay).run(footage, stems)

    if tallies:
        late = int((given.frames > tallies[0].frames).sum()) if given else 0
        if late:
            report(f"{boxes}: {late} boxes lie past the last frame, and were left out", "Warning")
        print_tallies(tallies, settings.traits)
        kind = "sources" if footage.series else "videos"
        print(f"Results for {len(tallies)} of {len(stems)} {kind} are in {out}")
    print_doubts(tallies)
    raise Exit(len(tallies) < len(stems) or bool(footage.unreadable))
