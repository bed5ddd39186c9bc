"""The frame that the pipeline works on: small, upright, and still in the decoder's own colour space."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Floats, Pixels

LARGEST_SIDE = 8192
WORKING_PIXELS = 480 * 270
_FULL_TO_VIDEO_RANGE = [
    np.round(black + np.arange(256) * span / 255).astype(np.uint8) for black, span in ((16, 219), (16, 224), (16, 224))
]
_BLANK_LEVELS, _BLANK_SHARE = 2, 0.9  # The rest may be a camera's name, or the words "no signal".
_FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
_PLANAR_8_BIT = {f"yuv{variant}{sampling}p" for variant in ("", "j") for sampling in (420, 422, 444)}


class Picture(NamedTuple):
    """Video-range YUV 4:2:0: grey at full size, and two colour planes at half size."""

    y: Pixels
    u: Pixels
    v: Pixels

    @classmethod
    def from_bgr(cls, image: Pixels) -> "Picture":
        height, width = image.shape[:2]
        packed = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
        u, v = packed[height:].reshape(2, height // 2, width // 2)
        return cls(packed[:height], u, v)

    def to_bgr(self) -> Pixels:
        return cv2.cvtColorTwoPlane(self.y, cv2.merge([self.u, self.v]), cv2.COLOR_YUV2BGR_NV12)


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    """From 1, in decoding order."""
    time_s: float
    """Since the first frame; always rising."""
    picture: Picture
    source_size: tuple[int, int]
    """Width and height of the upright original."""
    damaged: bool = False

    @property
    def scale(self) -> Floats:
        """From the original's x and y to the picture's."""
        return np.divide(self.picture.y.shape[::-1], self.source_size)

    def scaled(self, boxes: Boxes) -> Boxes:
        """From the original's pixels to the picture's."""
        return np.asarray(boxes * np.tile(self.scale, 2))


class Decoder:
    """Carries on past packets that it cannot decode."""

    def __init__(self, stream: av.VideoStream, halvings: int = 0) -> None:
        self.failed, self._after_failure, self._codec = 0, False, stream.codec_context
        self._codec.thread_count = 1
        if halvings:
            self._codec.options = {"lowres": str(halvings)}

    def decode(self, packet: "av.Packet[av.VideoStream] | None") -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each frame, and whether it is damaged."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self.failed, self._after_failure = self.failed + 1, True
            return
        for frame in frames:
            self._after_failure &= not frame.key_frame  # Damage is inherited until the next key frame.
            yield frame, self._after_failure or frame.is_corrupt


class Framing:
    """Gives every frame square pixels, and the working size and the turn of the first."""

    def __init__(self, most_pixels: int, pixel_aspect: float = 1.0, halvings: int = 0) -> None:
        self._most_pixels, self._pixel_aspect, self._halvings = most_pixels, pixel_aspect, halvings
        self._size: tuple[int, int] | None = None
        self._turns: int | None = None

    def frame(self, number: int, time_s: float, decoded: av.VideoFrame, damaged: bool) -> Frame:
        turns = self._turns = quarter_turns(decoded) if self._turns is None else self._turns
        width, height = decoded.width << self._halvings, decoded.height << self._halvings
        upright = (height, width) if turns % 2 else (width, height)
        if not self._size:
            shown = round(width * self._pixel_aspect), height
            self._size = working_size(*(shown[::-1] if turns % 2 else shown), self._most_pixels)
        return Frame(number, time_s, to_picture(decoded, self._size, turns), upright, damaged)


def pixel_aspect_of(stream: av.VideoStream) -> float:
    """A pixel's width over its height. A value that no camera uses is taken for a mistake."""
    aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return aspect if 0.25 <= aspect <= 4 else 1.0


def working_size(width: int, height: int, most_pixels: int) -> tuple[int, int]:
    """Even width and height of at most `most_pixels`, by a whole factor (which is quickest) unless that is wasteful.

    A very small video is enlarged, because the network finds few fish under ten pixels long.
    """
    factor = max(math.sqrt(width * height / most_pixels), 1.0 if min(width, height) >= 240 else 1 / 1.5)
    if factor > 1 and (factor / math.ceil(factor)) ** 2 > 0.55:
        factor = math.ceil(factor)
    return max(int(width / factor) // 2 * 2, 16), max(int(height / factor) // 2 * 2, 16)


def is_blank(picture: Picture) -> bool:
    grey = cv2.resize(picture.y, (96, 64), interpolation=cv2.INTER_NEAREST)
    return bool(np.mean(abs(grey - np.median(grey)) <= _BLANK_LEVELS) >= _BLANK_SHARE)


def upright_bgr(frame: av.VideoFrame) -> Pixels:
    """At its own size."""
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr24"), quarter_turns(frame)))


def quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def to_picture(frame: av.VideoFrame, size: tuple[int, int], turns: int) -> Picture:
    """Shrink a decoded frame to `size` (upright), reading the decoder's planes in place where the format allows."""
    if frame.format.name not in _PLANAR_8_BIT:
        frame = frame.reformat(format="yuv420p", src_color_range=frame.color_range, dst_color_range="MPEG")
    width, height = size[::-1] if turns % 2 else size
    full_range = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
    planes = []
    for plane, divisor, table in zip(frame.planes, (1, 2, 2), _FULL_TO_VIDEO_RANGE, strict=True):
        pixels = np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
        pixels = shrink(pixels, width // divisor, height // divisor)
        if full_range:
            pixels = cv2.LUT(pixels, table)
        # The copy also frees the pixels from the decoder, which predicts later frames from them.
        planes.append((np.rot90(pixels, turns) if turns else pixels).copy())
    return Picture(*planes)


def shrink(pixels: Pixels, width: int, height: int) -> Pixels:
    # OpenCV's area filter is vectorised only for halving, and what is left after that hardly aliases.
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        # Where that fits, trimming a pixel from each edge saves a second, slower resampling.
        rows, columns = (
            wanted if side - 2 * wanted <= 2 else side // 2
            for side, wanted in zip(pixels.shape, (height, width), strict=True)
        )
        top, left = pixels.shape[0] // 2 - rows, pixels.shape[1] // 2 - columns
        pixels = cv2.resize(
            pixels[top : top + 2 * rows, left : left + 2 * columns], (columns, rows), None, 0, 0, cv2.INTER_AREA
        )
    return pixels if pixels.shape == (height, width) else cv2.resize(pixels, (width, height))
