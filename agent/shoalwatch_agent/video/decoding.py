"""From a video's packets to the frames that the pipeline works on."""

from collections.abc import Iterator

import av
import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import PLANE_DIVISORS, Frame, Picture, shrink, working_size

ASSUMED_RATE = 25
"""Frames a second, for a video that states none."""

_VIDEO_RANGE_FOOT = 16
_VIDEO_RANGE_SPANS = (219, 224, 224)
_FULL_TO_VIDEO_RANGE = [
    np.round(_VIDEO_RANGE_FOOT + np.arange(256) * span / 255).astype(np.uint8) for span in _VIDEO_RANGE_SPANS
]
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_PLANAR_8_BIT = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
_MOST_STRETCH = 4


class Decoder:
    """Carries on past packets that it cannot decode."""

    def __init__(self, stream: av.VideoStream, halvings: int = 0) -> None:
        """Each of the `halvings` has the codec halve the frames' width and height as it decodes."""
        self.failed = 0
        self._after_failure = False
        self._codec = stream.codec_context
        self._codec.thread_count = 1
        if halvings:
            self._codec.options = {"lowres": str(halvings)}

    def decode(self, packet: "av.Packet[av.VideoStream] | None") -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each frame, and whether it is damaged."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.failed += 1
            self._after_failure = True
            return
        for frame in frames:
            if frame.key_frame:  # Damage is inherited until the next key frame.
                self._after_failure = False
            yield frame, self._after_failure or frame.is_corrupt


class Framing:
    """Gives every frame square pixels, and the working size and the turn of the first."""

    def __init__(self, most_pixels: int, pixel_aspect: float = 1.0, halvings: int = 0) -> None:
        self._most_pixels = most_pixels
        self._pixel_aspect = pixel_aspect
        self._halvings = halvings
        self._size: tuple[int, int] | None = None
        self._turns = 0

    def frame(self, number: int, time_s: float, decoded: av.VideoFrame, damaged: bool) -> Frame:
        width, height = original_size(decoded, self._halvings)
        if self._size is None:
            self._turns = quarter_turns(decoded)
            shown_size = _turned((round(width * self._pixel_aspect), height), self._turns)
            self._size = working_size(*shown_size, self._most_pixels)
        picture = to_picture(decoded, self._size, self._turns)
        return Frame(number, time_s, picture, _turned((width, height), self._turns), damaged)


def original_size(frame: av.VideoFrame, halvings: int) -> tuple[int, int]:
    return frame.width * 2**halvings, frame.height * 2**halvings


def pixel_aspect_of(stream: av.VideoStream) -> float:
    """A pixel's width over its height. A value that no camera uses is taken for a mistake."""
    aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return aspect if 1 / _MOST_STRETCH <= aspect <= _MOST_STRETCH else 1.0


def upright_bgr(frame: av.VideoFrame) -> Pixels:
    """At its own size."""
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr24"), quarter_turns(frame)))


def quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def to_picture(frame: av.VideoFrame, size: tuple[int, int], turns: int) -> Picture:
    """Shrink a decoded frame to `size` (upright), reading the decoder's planes in place where the format allows."""
    if frame.format.name not in _PLANAR_8_BIT:
        frame = frame.reformat(format="yuv420p", src_color_range=frame.color_range, dst_color_range="MPEG")
    width, height = _turned(size, turns)
    full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
    planes = []
    for plane, divisor, table in zip(frame.planes, PLANE_DIVISORS, _FULL_TO_VIDEO_RANGE, strict=True):
        pixels = np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
        pixels = shrink(pixels, width // divisor, height // divisor)
        if full_range:
            pixels = cv2.LUT(pixels, table)
        if turns:
            pixels = np.rot90(pixels, turns)
        planes.append(pixels.copy())  # This frees the pixels from the decoder, which predicts later frames from them.
    return Picture(*planes)


def _turned(size: tuple[int, int], turns: int) -> tuple[int, int]:
    return size[::-1] if turns % 2 else size
