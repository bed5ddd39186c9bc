"""Simulated footage, and analysing it in this process."""

from contextlib import closing
from datetime import UTC

import numpy as np

from harness.records import NOON
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.records import Alert

AT_NOON = StartTime(NOON, "option", False, UTC)


def film(path, seconds=2, fps=10, seed=0):
    """Write a video of the simulated reef."""
    reef = Reef(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(VideoWriter(path, fps)) as writer:
        for time_s in np.arange(seconds * fps) / fps:
            writer.write(reef.picture(reef.fish_at(time_s)), time_s)
    return path


def frames_of(picture_at, seconds=None, fps=10, times=None):
    """Frames from a function of time that gives a BGR picture."""
    if times is None:
        times = np.arange(round(seconds * fps)) / fps
    for number, time_s in enumerate(times, 1):
        image = picture_at(time_s)
        height, width = image.shape[:2]
        yield Frame(number, float(time_s), Picture.from_bgr(image), (width, height))


def analysed(frames, start=AT_NOON, site=None, camera_alerts=None, **camera):
    """The clips, the alerts and every reported box."""
    pipeline = Pipeline(CameraSettings(**camera), site or Site(), simulated=True)
    origin = Origin("source", "scene", start, pipeline.analysis, pipeline.deployment)
    results = list(pipeline.run(frames, origin, camera_alerts, keep="boxes"))
    clips = [result for result in results if isinstance(result, ClipBoxes)]
    alerts = [result for result in results if isinstance(result, Alert)]
    return [result.clip for result in clips], alerts, np.vstack([result.rows for result in clips])
