"""Records of a realistic size, for the benchmarks that send them again and again."""

from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import data_folder
from harness.footage import AT_NOON
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.wire.heartbeat import CameraBeat, Heartbeat

CLIP_S = 600
_LEFT_OUT_HEIGHT = 480  # The reef's footage comes in two sizes, and one clip can have only one.

HEARTBEAT = Heartbeat(
    interval_s=86400,
    software="0.1.0",
    running_s=1234567,
    backlog=0,
    disk_free_mb=51234,
    memory_mb=301,
    temperature_c=54.3,
    clock="confirmed",
    certificate_days=1701,
    cameras=[
        CameraBeat(
            id="cam1",
            deployment="9f2c41d07be35a16",
            analysis="c0a8e1f2b3d45566",
            state="analysing",
            fps=24.9,
            frames=30864175,
        )
    ],
)


def reef_clip(seconds: int = CLIP_S) -> ClipBoxes:
    return _clip_of(find_videos([data_folder() / "reef"]), "reef", fps=8, seconds=seconds)


def tank_clip(seconds: int = CLIP_S) -> ClipBoxes:
    video = next((data_folder() / "tank").glob("zebrafish-8.*"))
    return _clip_of([video], "tank", fps=28, seconds=seconds)


def _clip_of(videos: list[Path], profile: str, fps: int, seconds: int) -> ClipBoxes:
    """The videos are played one after another, in a loop."""
    settings = CameraSettings(profile=profile)
    every_frame = (frame for video in cycle(videos) for frame in VideoFile(video).frames(settings.working_pixels))
    of_one_size = (frame for frame in every_frame if frame.source_size[1] != _LEFT_OUT_HEIGHT)
    frames = (
        replace(frame, number=index + 1, time_s=index / fps)
        for index, frame in enumerate(islice(of_one_size, seconds * fps))
    )
    pipeline = Pipeline(settings, Site(), simulated=True)
    origin = Origin("source", "scene", AT_NOON, pipeline.analysis, pipeline.deployment)
    return next(result for result in pipeline.run(frames, origin) if isinstance(result, ClipBoxes))
