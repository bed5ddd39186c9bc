"""Taking videos and series of pictures to their result files."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from shoalwatch.console import progress_bar, report
from shoalwatch.tally import Tally
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.files.footage import RESULT_SUFFIX, Footage
from shoalwatch_agent.files.results import beside, claimed, write_results
from shoalwatch_agent.files.series import Series
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_agent.stills.results import write_series
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Clip

_PROGRESS_FRAMES = 50

Progress = Callable[[float], None]
"""Is told the share of a source that is done."""


@dataclass
class Analysing:
    settings: CameraSettings
    site: Site
    _: KW_ONLY
    boxes: BoxTable | None
    start: datetime | None
    overlay: bool

    def run(self, footage: Footage, stems: list[Path]) -> list[Tally]:
        """`stems` are the results' paths without their endings, videos first. A source that fails is reported."""
        jobs = self._jobs(footage)
        tallies = []
        with progress_bar() as bar:
            task = bar.add_task("Analysing", total=len(jobs))

            def show(sources_done: int, share: float) -> None:
                bar.update(task, completed=sources_done + share)

            for done, (job, stem) in enumerate(zip(jobs, stems, strict=True)):
                try:
                    tallies.append(job(stem, partial(show, done)))
                except InputError as error:
                    report(str(error))
        return tallies

    def _jobs(self, footage: Footage) -> list[Callable[[Path, Progress], Tally]]:
        """Only the models that this footage needs are loaded."""
        jobs: list[Callable[[Path, Progress], Tally]] = []
        if footage.videos:
            for_videos = Pipeline(self.settings, self.site, boxes=self.boxes)
            jobs += [partial(self._video, for_videos, path) for path in footage.videos]
        if footage.series:
            for_pictures = StillPipeline(self.settings, self.site, self.boxes)
            jobs += [partial(self._series, for_pictures, series) for series in footage.series]
        return jobs

    def _video(self, pipeline: Pipeline, path: Path, stem: Path, progress: Progress) -> Tally:
        video = VideoFile(path, self.settings.fps)
        stem = _free_stem(stem, path, video.digest)
        origin = pipeline.origin_of(video, self.start)

        def with_progress() -> Iterator[Frame]:
            for frame in video.frames(self.settings.working_pixels):
                if frame.number % _PROGRESS_FRAMES == 1:
                    progress(frame.number / max(video.expected_frames, frame.number + _PROGRESS_FRAMES))
                yield frame

        results = pipeline.run(with_progress(), origin, keep="boxes")
        to_draw_on = VideoFile(path, self.settings.fps) if self.overlay else None
        written = write_results(stem, origin, results, to_draw_on, pipeline.models.keypoint_names)
        tally = Tally(origin.file, written)
        if origin.start.doubt:
            tally.doubt = origin.start.doubt.for_a_command
        if video.losses:
            _warn(f"{path}: {'; '.join(video.losses)}")
        return tally

    def _series(self, pipeline: StillPipeline, series: Series, stem: Path, progress: Progress) -> Tally:
        stem = _free_stem(stem, series.path, series.digest)

        def with_progress() -> Iterator[Clip | None]:
            written = write_series(stem, series, pipeline, self.start, self.overlay, _warn)
            for done, clip in enumerate(written, 1):
                progress(done / len(series.pictures))
                yield clip

        return Tally(series.name, with_progress())


def read_given_boxes(file: Path, footage: Footage, stems: list[Path], settings: CameraSettings) -> BoxTable:
    if len(stems) > 1 or (footage.videos and settings.traits.measures_stock):
        raise InputError(
            "--boxes is for one video, with the reef profile, or one series of pictures; a tank's metrics need outlines"
        )
    results = [beside(stem, ending).resolve() for stem in stems for ending in (".txt", RESULT_SUFFIX)]
    if file.resolve() in results:
        raise InputError(f"the results would replace {file}; choose another --out")
    return read_boxes(file)


def _free_stem(wanted: Path, source: Path, digest: str) -> Path:
    stem = claimed(wanted, source, digest)
    if stem != wanted:
        report(f"{source}: its results are at {stem}, since another source of this name came first", "Note")
    return stem


def _warn(problem: str) -> None:
    report(problem, "Warning")
