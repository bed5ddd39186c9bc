"""Salmon pens seen from within the school: finding and following fish, their speed, and the cost."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.common import cpu_s, data_folder, print_header, print_row
from harness.in_process import run_command
from harness.scores import following
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.profiles import PROFILES
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame


class Playback(NamedTuple):
    times_as_fast: float
    keeps_every: int = 1
    """From how many frames one is kept."""


_PENS = ("pen-tracked", "pen-close", "pen-blue")
_AS_FILMED = Playback(1)
_PLAYBACKS = {
    "Half speed": Playback(0.5),
    "Double speed": Playback(2),
    "Double, every second frame": Playback(2, keeps_every=2),
}


def played(frames: Iterator[Frame], playback: Playback) -> Iterator[Frame]:
    for frame in frames:
        index, since_kept = divmod(frame.number - 1, playback.keeps_every)
        if since_kept == 0:
            yield replace(frame, number=index + 1, time_s=frame.time_s / playback.times_as_fast)


def speed_bl_s(video: Path, profile: str, playback: Playback) -> float:
    """The mean over the windows that have a speed, weighted by their observed time. NaN if none has."""
    camera = CameraSettings.model_validate({"profile": profile, "species": {"enabled": False}})
    pipeline = Pipeline(camera, Site())
    file = VideoFile(video)
    results = pipeline.run(played(file.frames(camera.working_pixels), playback), pipeline.origin_of(file))
    (clip,) = (result.clip for result in results if isinstance(result, ClipBoxes))
    measured = [window for window in clip.windows if window.school and window.school.speed_bl_s is not None]
    if not measured:
        return np.nan
    speeds = [window.school.speed_bl_s for window in measured]
    return float(np.average(speeds, weights=[window.observed_s for window in measured]))


def core_share(video: Path, profile: str) -> float:
    """Processor time of `analyse`, with its models loading and without its imports, over the video's length."""
    file = VideoFile(video)
    with TemporaryDirectory() as out:
        seconds = cpu_s(lambda: run_command("analyse", video, "--profile", profile, "--out", out))
    return seconds * file.rate / file.expected_frames


def tracking_table(farm: Path) -> None:
    print_header("Profile", "Recall", "Boxes a frame", "IDF1", "Share of a core on pen-blue")
    for profile in PROFILES:
        scores = following(farm / "pen-tracked.mp4", profile)
        share = core_share(farm / "pen-blue.mp4", profile)
        print_row(profile, scores.recall, f"{scores.boxes_a_frame:.1f}", scores.idf1, f"{share:.1%}")


def speed_table(farm: Path) -> None:
    print("\nSpeed, and how far it is from proportional when the video is played at another speed:\n")
    print_header("Pen", "Profile", "`speed_bl_s`", *_PLAYBACKS)
    for pen in _PENS:
        video = farm / f"{pen}.mp4"
        for profile in PROFILES:
            speed = speed_bl_s(video, profile, _AS_FILMED)
            errors = []
            for playback in _PLAYBACKS.values():
                error = speed_bl_s(video, profile, playback) / (playback.times_as_fast * speed) - 1
                errors.append(f"{error:+.0%}")
            print_row(pen, profile, speed, *errors)


if __name__ == "__main__":
    tracking_table(data_folder() / "farm")
    speed_table(data_folder() / "farm")
