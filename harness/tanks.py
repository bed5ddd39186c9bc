"""Real tank footage through the tank profile, as it was filmed or altered so that the truth is known."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import WINDOW_S, CameraSettings, Site
from shoalwatch_agent.summaries.clips import FRAME, ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.records import Alert, Window

# How many fish there are in each video.
ZEBRAFISH = {"zebrafish-8.avi": 8, "zebrafish-14.mp4": 14}
CATFISH = {"catfish-1.mp4": 5, "catfish-2.mp4": 2}

SETTLING_S = 2
"""How long a count is given before it is scored."""

_HALVED_ABOVE_ROWS = 600
_STILL_FRAME_S = 0.2
_PAINTED_FISH = 3
_GREEN = 1
_FISH_DARKER_BY = 35  # Grey levels.
_SPECK_PIXELS = 30


class PaintedOut(NamedTuple):
    count_error: float
    fish_in_last_second: float


class Analysed:
    """A video through the tank profile, with nothing else set."""

    def __init__(self, path: Path, speed: float = 1.0) -> None:
        pipeline = Pipeline(CameraSettings(profile="tank"), Site())
        video = VideoFile(path)
        frames = (replace(frame, time_s=frame.time_s / speed) for frame in video.frames(pipeline.camera.working_pixels))
        results = list(pipeline.run(frames, pipeline.origin_of(video), keep="boxes"))
        clips = [result for result in results if isinstance(result, ClipBoxes)]
        self.rate = video.rate
        self.alerts = [result for result in results if isinstance(result, Alert)]
        self.windows: list[tuple[float, Window]] = []
        """Each with its start, in seconds since the video began."""
        for result in clips:
            self.windows += [(result.clip.offset_s + window.start_s, window) for window in result.clip.windows]
        frame_numbers = np.concatenate([result.rows[:, FRAME] for result in clips]).astype(int)
        self.counts = np.bincount(frame_numbers - 1, minlength=sum(result.clip.frames_analysed for result in clips))
        """The number of fish in each frame."""

    def count_error(self, fish: int, from_s: float) -> float:
        """The mean absolute error of a frame's count."""
        return float(abs(self.counts[round(from_s * self.rate) :] - fish).mean())

    def speed_bl_s(self) -> float:
        measured = [window for _, window in self.windows if window.tank]
        speeds = [window.tank.speed_bl_s or 0 for window in measured]
        return float(np.average(speeds, weights=[window.observed_s for window in measured]))


def ending_still(path: Path, still_s: float = 300) -> Analysed:
    """The video, and then its last frame with sensor noise, at 5 frames a second."""
    pictures = _pictures(path)
    rate = VideoFile(path).rate
    random = np.random.default_rng(0)
    height, width = pictures[0].shape[:2]
    noise = random.normal(0, 3, (2 * height, width, 1)).round().astype(np.int16)

    def timed() -> Iterator[tuple[float, Pixels]]:
        yield from _at_rate(pictures, rate)
        for time_s in len(pictures) / rate + np.arange(0, still_s, _STILL_FRAME_S):
            row = random.integers(height)
            yield time_s, (pictures[-1] + noise[row : row + height]).clip(0, 255).astype(np.uint8)

    return _filmed(timed(), rate)


def painted_out(path: Path, fish: int) -> PaintedOut:
    """From the middle of the video on, the three fish furthest left are painted out. Only that half is scored."""
    pictures = _pictures(path)
    rate = VideoFile(path).rate
    empty_tank = np.percentile(pictures[::5], 85, axis=0).astype(np.uint8)
    for picture in pictures[len(pictures) // 2 :]:
        _paint_out(picture, empty_tank)
    result = _filmed(_at_rate(pictures, rate), rate)
    middle_s = len(pictures) / 2 / rate
    return PaintedOut(
        count_error=result.count_error(fish - _PAINTED_FISH, middle_s + SETTLING_S),
        fish_in_last_second=float(result.counts[-round(rate) :].mean()),
    )


def feeding_auc(path: Path) -> float:
    """The chance that a feeding window has more activity than a normal one."""
    with path.with_suffix(".csv").open() as file:
        (meal,) = csv.DictReader(file)
    result = Analysed(path)
    activity = np.array([window.activity for _, window in result.windows], float)
    middle_frames = np.array([(start_s + WINDOW_S / 2) * result.rate for start_s, _ in result.windows])
    is_feeding = (int(meal["first_frame"]) <= middle_frames) & (middle_frames <= int(meal["last_frame"]))
    return float((activity[is_feeding, None] > activity[~is_feeding]).mean())


def _paint_out(picture: Pixels, empty_tank: Pixels) -> None:
    """Only patches of about the usual area are taken, since a larger one may hold two fish."""
    dark = (cv2.subtract(empty_tank, picture)[..., _GREEN] > _FISH_DARKER_BY).astype(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    areas = stats[1:, cv2.CC_STAT_AREA]  # The first label is the background's.
    usual_area = np.median(areas[areas > _SPECK_PIXELS])
    lone = 1 + np.flatnonzero(abs(np.log(areas / usual_area)) < 0.3)
    leftmost = lone[np.argsort(stats[lone, cv2.CC_STAT_LEFT])[:_PAINTED_FISH]]
    mask = np.isin(labels, leftmost).astype(np.uint8)
    cv2.copyTo(empty_tank, cv2.dilate(mask, np.ones((7, 7), np.uint8)), picture)


def _pictures(path: Path) -> list[Pixels]:
    pictures = []
    for _, frame, _ in VideoFile(path).decoded():
        picture = frame.to_ndarray(format="bgr24")
        if len(picture) > _HALVED_ABOVE_ROWS:
            picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pictures.append(picture)
    return pictures


def _at_rate(pictures: list[Pixels], rate: float) -> Iterator[tuple[float, Pixels]]:
    for index, picture in enumerate(pictures):
        yield index / rate, picture


def _filmed(timed_pictures: Iterable[tuple[float, Pixels]], rate: float) -> Analysed:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "altered.mp4")
        with closing(VideoWriter(path, rate)) as writer:
            for time_s, picture in timed_pictures:
                writer.write(picture, time_s)
        return Analysed(path)
