"""The tank figures in docs/accuracy.md. Real footage is altered where a figure says so. The tests use these too."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from common import data_folder
from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.records import Alert, Window

ZEBRAFISH = {"zebrafish-8.avi": 8, "zebrafish-14.mp4": 14}


class Analysed:
    """A video through the tank profile, with nothing else set."""

    def __init__(self, path: Path, speed: float = 1.0) -> None:
        pipeline, video = Pipeline(CameraSettings(profile="tank"), Site()), VideoFile(path)
        frames = (replace(frame, time_s=frame.time_s / speed) for frame in video.frames(pipeline.camera.working_pixels))
        results = list(pipeline.run(frames, pipeline.origin_of(video), keep="boxes"))
        clips = [result for result in results if isinstance(result, ClipBoxes)]
        self.rate = video.rate
        self.alerts = [result for result in results if isinstance(result, Alert)]
        self.windows: list[tuple[float, Window]] = [
            (c.clip.offset_s + w.start_s, w) for c in clips for w in c.clip.windows
        ]
        numbers = np.concatenate([clip.rows[:, 0] for clip in clips]).astype(int)
        self.counts = np.bincount(numbers - 1, minlength=sum(clip.clip.frames_analysed for clip in clips))

    def count_error(self, fish: int, from_s: float) -> float:
        return float(abs(self.counts[round(from_s * self.rate) :] - fish).mean())

    def speed_bl_s(self) -> float:
        measured = [(window.tank.speed_bl_s, window.observed_s) for _, window in self.windows if window.tank]
        return float(np.average([speed or 0 for speed, _ in measured], weights=[seconds for _, seconds in measured]))


def _pictures(path: Path) -> list[Pixels]:
    pictures = [frame.to_ndarray(format="bgr24") for _, frame, _ in VideoFile(path).decoded()]
    return [
        cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) if len(picture) > 600 else picture
        for picture in pictures
    ]


def _filmed(pictures: Iterable[tuple[float, Pixels]], rate: float) -> Analysed:
    with tempfile.TemporaryDirectory() as folder:
        with closing(VideoWriter(path := Path(folder, "altered.mp4"), rate)) as writer:
            for time_s, picture in pictures:
                writer.write(picture, time_s)
        return Analysed(path)


def ending_still(path: Path, still_s: float = 300) -> Analysed:
    """The video, and then its last frame with sensor noise, at 5 frames a second."""
    pictures, rate, random = _pictures(path), VideoFile(path).rate, np.random.default_rng(0)
    noise = random.normal(0, 3, (2 * len(pictures[0]), pictures[0].shape[1], 1)).round().astype(np.int16)

    def timed() -> Iterator[tuple[float, Pixels]]:
        yield from ((number / rate, picture) for number, picture in enumerate(pictures))
        for time_s in len(pictures) / rate + np.arange(0, still_s, 0.2):
            grain = noise[random.integers(len(noise) // 2) :][: len(noise) // 2]
            yield time_s, (pictures[-1] + grain).clip(0, 255).astype(np.uint8)

    return _filmed(timed(), rate)


def painted_out(path: Path, fish: int) -> tuple[float, float]:
    """The count error from 2 s after the middle, from where on the three fish furthest left are painted out."""
    pictures, rate = _pictures(path), VideoFile(path).rate
    empty = np.percentile(pictures[::5], 85, axis=0).astype(np.uint8)
    for picture in pictures[len(pictures) // 2 :]:
        dark = (cv2.subtract(empty, picture)[..., 1] > 35).astype(np.uint8)
        _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
        areas = stats[1:, 4]
        lone = 1 + np.flatnonzero(abs(np.log(areas / np.median(areas[areas > 30]))) < 0.3)
        gone = np.isin(labels, lone[np.argsort(stats[lone, 0])[:3]]).astype(np.uint8)
        cv2.copyTo(empty, cv2.dilate(gone, np.ones((7, 7), np.uint8)), picture)
    result = _filmed(((number / rate, picture) for number, picture in enumerate(pictures)), rate)
    return result.count_error(fish - 3, len(pictures) / 2 / rate + 2), float(result.counts[-round(rate) :].mean())


def feeding_auc(path: Path) -> float:
    """The chance that a feeding window has more activity than a normal one."""
    with path.with_suffix(".csv").open() as file:
        (meal,) = csv.DictReader(file)
    result = Analysed(path)
    activity: Floats = np.array([window.activity for _, window in result.windows], float)
    feeding = np.array(
        [
            int(meal["first_frame"]) <= (start + 5) * result.rate <= int(meal["last_frame"])
            for start, _ in result.windows
        ]
    )
    return float((activity[feeding, None] > activity[~feeding]).mean())


if __name__ == "__main__":
    data = data_folder()
    for name, stock in ZEBRAFISH.items():
        video = data / "tank" / name
        usual, still = Analysed(video), ending_still(video)
        print(f"{name}: count error {usual.count_error(stock, 2):.3f}")
        rested = still.windows[-2][1]
        print(f"  ending still: {rested.cells()['fish']} fish, {rested.cells()['motionless']} motionless;", end=" ")
        print("alerts:", *(alert.type for alert in still.alerts))
        print(
            "  three painted out: count error {:.3f}, and {:.2f} fish in the last second".format(
                *painted_out(video, stock)
            )
        )
        print(
            "  speed at half and double:",
            *(f"{Analysed(video, k).speed_bl_s() / usual.speed_bl_s():.3f}" for k in (0.5, 2)),
        )
    for video in sorted((data / "feeding").glob("*.mp4")):
        print(f"{video.name}: activity AUC {feeding_auc(video):.3f}")
