"""The files that `analyse` writes for a series of pictures: a video's, and a table of the pictures."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path, PurePosixPath

from shoalwatch_agent.files.footage import PICTURES_SUFFIX
from shoalwatch_agent.files.results import ResultFiles, csv_line
from shoalwatch_agent.files.series import Series, Still
from shoalwatch_agent.stills.overlay import overlay_of
from shoalwatch_agent.stills.pipeline import Analysed, StillPipeline
from shoalwatch_agent.video.pictures import PictureError
from shoalwatch_sync.records import Clip

_COLUMNS = ("frame", "file", "taken", "time_source", "time_in_doubt", "view", "fish")
_NEEDS_TWO_FRAMES = ("obscured", "change", "shift")


def write_series(
    stem: Path,
    series: Series,
    pipeline: StillPipeline,
    start: datetime | None,
    overlay: bool,
    warn: Callable[[str], None],
) -> Iterator[Clip | None]:
    """Write each picture's results as they come, and pass its record on. One that cannot be read gives None."""
    with ExitStack() as stack:
        files = ResultFiles(stack, stem, pipeline.deployment, pipeline.analysis, unmeasured=_NEEDS_TWO_FRAMES)
        pictures = files.opened(PICTURES_SUFFIX)
        pictures.write(csv_line(_COLUMNS))
        drawing = stack.enter_context(overlay_of(series, stem)) if overlay else None
        pipeline.begin_series()
        began = None
        next_track = 1
        for still in series.stills():
            analysed = None
            try:
                analysed = pipeline.analyse(still, start, next_track)
            except PictureError as error:
                if not series.is_folder:
                    raise
                warn(str(error))
                files.add_window({"view": "corrupt", "observed_s": 0})
            if analysed:
                clip = analysed.result.clip
                began = began or clip.start
                next_track = max((seen.track + 1 for seen in clip.sightings), default=next_track)
                files.add(analysed.result, later_s=(clip.start - began).total_seconds())
            cells = _cells(still, analysed)
            pictures.write(csv_line(cells.get(name) for name in _COLUMNS))
            if drawing:
                drawing.draw(still, analysed)
            yield analysed.result.clip if analysed else None
        if not began:
            raise PictureError(f"{series.path}: none of its pictures can be read")
        files.finish()


def _cells(still: Still, analysed: Analysed | None) -> dict[str, object]:
    """A picture's row in the table of pictures."""
    cells = {"frame": still.frame, "file": PurePosixPath(still.name).name}
    if not analysed:
        return cells | {"view": "corrupt"}
    clip = analysed.result.clip
    return cells | {
        "taken": analysed.origin.start.local(0).isoformat(),
        "time_source": clip.time_source,
        "time_in_doubt": clip.time_in_doubt,
        "view": clip.view,
        "fish": clip.all_fish.max_n if clip.all_fish else None,
    }
