"""Taking one video, or one series of pictures, to its result files."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from shoalwatch.console import report
from shoalwatch.tally import Tally
from shoalwatch_agent.files.results import claimed, write_results
from shoalwatch_agent.files.series import Series
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_agent.stills.results import write_series
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_sync.records import Clip

_PROGRESS_FRAMES = 50


class Job(NamedTuple):
    stem: Path
    start: datetime | None
    overlay: bool
    progress: Callable[[float], None]
    """Is told the share of the source that is done."""


def analyse_video(pipeline: Pipeline, path: Path, job: Job) -> Tally:
    video = VideoFile(path, pipeline.camera.fps)
    stem = _free_stem(job.stem, path, video.digest)
    origin = pipeline.origin_of(video, job.start)

    def with_progress() -> Iterator[Frame]:
        for frame in video.frames(pipeline.camera.working_pixels):
            if frame.number % _PROGRESS_FRAMES == 1:
                job.progress(frame.number / max(video.expected_frames, frame.number + _PROGRESS_FRAMES))
            yield frame

    results = pipeline.run(with_progress(), origin, keep="boxes")
    to_draw_on = VideoFile(path, pipeline.camera.fps) if job.overlay else None
    tally = Tally(origin.file, write_results(stem, origin, results, to_draw_on, pipeline.models.keypoint_names))
    tally.doubt = origin.start.doubt or tally.doubt
    if video.losses:
        _warn(f"{path}: {'; '.join(video.losses)}")
    return tally


def analyse_series(pipeline: StillPipeline, series: Series, job: Job) -> Tally:
    stem = _free_stem(job.stem, series.path, series.digest)

    def with_progress() -> Iterator[Clip | None]:
        for done, clip in enumerate(write_series(stem, series, pipeline, job.start, job.overlay, _warn), 1):
            job.progress(done / len(series.pictures))
            yield clip

    return Tally(series.name, with_progress())


def _free_stem(wanted: Path, source: Path, digest: str) -> Path:
    stem = claimed(wanted, source, digest)
    if stem != wanted:
        report(f"{source}: its results are at {stem}, since another source of this name came first", "Note")
    return stem


def _warn(problem: str) -> None:
    report(problem, "Warning")
