"""Writing H.264 video."""

from fractions import Fraction
from pathlib import Path

import av

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.recorder import TICK


class VideoWriter:
    def __init__(self, path: Path, rate: float, quality: int = 20) -> None:
        self._container = av.open(f"file:{path}", "w", format="mp4")
        options = {"crf": str(quality), "preset": "veryfast", "threads": "1"}
        self._stream = self._container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        self._stream.codec_context.time_base = TICK
        self._last_tick = -1

    def write(self, bgr: Pixels, time_s: float) -> None:
        if self._last_tick < 0:
            height, width = bgr.shape[:2]
            self._stream.height = height + height % 2  # The encoder takes only even sides.
            self._stream.width = width + width % 2
        self._last_tick = max(round(time_s / TICK), self._last_tick + 1)
        frame = av.VideoFrame.from_ndarray(bgr, "bgr24")
        frame.pts = self._last_tick
        frame.time_base = TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._container.mux(self._stream.encode())
        self._container.close()
