"""Copying part of a video file, without encoding it."""

from contextlib import closing
from pathlib import Path

from shoalwatch_agent.video.files import VideoError, VideoFile
from shoalwatch_agent.video.frames import ROUNDING_S
from shoalwatch_agent.video.recorder import Recorder
from shoalwatch_agent.video.timeline import Timeline
from shoalwatch_sync.wire.saved_clip import SavedClip


def copy_excerpt(path: Path, fps: float | None, clip: SavedClip, out: Path) -> None:
    """From the key frame before the clip. Like a live camera's saved video, it says which clip it shows."""
    video = VideoFile(path, fps)
    stated_rate = VideoFile(path).rate
    timeline = Timeline(1 / video.rate, scale=stated_rate / video.rate)
    began = False
    with video.open() as container, closing(Recorder(container.streams.video[0])) as recorder:
        for packet in filter(None, video.packets(container)):
            stamped = timeline.stamp(packet)
            if stamped.decoded_s >= clip.until_s:
                break
            if not began and stamped.shown_s >= clip.from_s - ROUNDING_S:
                recorder.begin(lambda _, first_s: (out, clip.model_copy(update={"first_s": first_s})))
                began = True
            recorder.add(stamped)
    if not out.is_file() or not out.stat().st_size:
        raise VideoError(f"{path.name}: this part of it cannot be copied")
