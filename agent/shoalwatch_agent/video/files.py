"""Video files, and decoding whatever can be decoded."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import av

from shoalwatch_agent.video.decoding import ASSUMED_RATE, Decoder, Framing, original_size, pixel_aspect_of, to_picture
from shoalwatch_agent.video.frames import (
    LARGEST_SIDE,
    ROUNDING_S,
    WORKING_PIXELS,
    Frame,
    Picture,
    is_blank,
    working_size,
)
from shoalwatch_agent.video.stated_times import Stated, after_earlier_chapters, stated_in
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import LIVE_TIME_SOURCES
from shoalwatch_sync.wire.saved_clip import SavedClip

_HALVINGS = {"mjpeg": (1, 2, 3), "mpeg4": (2,)}  # At half size, MPEG-4 decodes no faster.
_MOST_PREDICTED_FRAMES = 35  # Between key frames, for a video to be halved as it is decoded.
_PACKETS_SAMPLED = 100
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg would play a text file as a film of a terminal.
_UNTIMED_FORMATS = {"h264", "hevc", "mjpeg", "mpjpeg", "jpeg_pipe", "m4v"}
_GLANCE_SIZE = (96, 64)
_DIGEST_LENGTH = 24
_CUT_SHORT = ("the video ends", "the rest of the file")  # The words with which those losses begin.

# A gap, or a missing end, is reported only if it is longer than each of its limits.
_GAP_MEAN_STEPS = 3.5
_GAP_S = 0.25
_SHORTFALL_STATED_STEPS = 4
_SHORTFALL_MEAN_STEPS = 2
_SHORTFALL_S = 0.3


class VideoError(InputError):
    """A file gives no frames."""


class Opening(NamedTuple):
    digest: str
    """Of the first frame, which stays the same while a recorder is still adding to the file."""
    is_blank: bool
    """It begins and ends with nothing to see, so another file may be the same to the byte."""


class _FrameTimes:
    """Seconds since the first frame, which always rise, whatever the frames' own stamps do."""

    def __init__(self, stated_step_s: float) -> None:
        self.latest_s = -stated_step_s
        self.longest_gap_s = 0.0
        self._stated_step_s = stated_step_s
        self._shift_s: float | None = None

    def advance(self, stamp_s: float | None) -> None:
        if stamp_s is not None and self._shift_s is not None and stamp_s + self._shift_s > self.latest_s:
            self.longest_gap_s = max(self.longest_gap_s, stamp_s + self._shift_s - self.latest_s)
            self.latest_s = stamp_s + self._shift_s
            return
        # This is the first frame, or its stamp is missing or steps back, so time carries on at the stated rate.
        self.latest_s += self._stated_step_s
        if stamp_s is not None:
            self._shift_s = self.latest_s - stamp_s


class VideoFile:
    """One file. After its frames have been read, `losses` says what could not be."""

    def __init__(self, path: Path, fps: float | None = None, *, follows_chapters: bool = True) -> None:
        self.path = path
        self._fps = fps
        with self.open() as container:
            stream = container.streams.video[0]
            self._codec_name = stream.codec_context.name
            self._size = (stream.codec_context.width, stream.codec_context.height)
            self._check_size(*self._size)
            self.pixel_aspect = pixel_aspect_of(stream)
            saved = SavedClip.of(container.metadata)
            self.saved = saved if saved and saved.time_source in LIVE_TIME_SOURCES else None
            stated_rate = _stated_rate(container)
            self.rate = fps or stated_rate
            self.rate_is_assumed = container.format.name in _UNTIMED_FORMATS and not fps
            self._stated_step_s = 1 / stated_rate
            self.stated_s = _stated_length_s(container, self._stated_step_s)
            self.expected_frames = stream.frames or round(self.stated_s / self._stated_step_s)
            self.created = stated_in(container, path, self.stated_s)
        if self.created and follows_chapters:
            self.created = after_earlier_chapters(self.created, path, _described)
        self.losses = self._known_losses()

    def _known_losses(self) -> list[str]:
        if self.rate_is_assumed:
            return [f"it has no timestamps, so {self.rate:.4g} frames a second are assumed; give the true rate as fps"]
        return []

    @property
    def shortfall(self) -> str | None:
        """Why its end is missing, if it is."""
        return next((loss for loss in self.losses if loss.startswith(_CUT_SHORT)), None)

    @cached_property
    def digest(self) -> str:
        """Names the file by its content."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]

    @cached_property
    def opening(self) -> Opening:
        return self.read_opening()

    def read_opening(self) -> Opening:
        with self.open() as container:
            first_packet = next(self.packets(container))
            digest = hashlib.sha256(bytes(first_packet or b"")).hexdigest()[:_DIGEST_LENGTH]
        first = next((frame for frame, _ in self._decode(halvings=0)), None)
        self.losses[:] = self._known_losses()
        if first is None or not is_blank(to_picture(first, _GLANCE_SIZE, turns=0)):
            return Opening(digest, is_blank=False)
        last = self.last_glance()
        return Opening(digest, is_blank=last is None or is_blank(last))

    def last_glance(self) -> Picture | None:
        """Its last key frame, very small. None if the file cannot be searched so far."""
        with suppress(av.FFmpegError, VideoError), self.open() as container:
            container.seek((container.start_time or 0) + round(self.stated_s * av.time_base))
            for frame in container.decode(container.streams.video[0]):
                return to_picture(frame, _GLANCE_SIZE, turns=0)
        return None

    def frames(self, most_pixels: int = WORKING_PIXELS) -> Iterator[Frame]:
        """Of a saved clip, only its own, and not those since the key frame before it."""
        halvings = self._halvings(most_pixels)
        framing = Framing(most_pixels, self.pixel_aspect, halvings)
        for number, (time_s, decoded, damaged) in enumerate(self.decoded(halvings), 1):
            if not self.saved or self.saved.from_s <= time_s + ROUNDING_S < self.saved.until_s:
                yield framing.frame(number, time_s, decoded, damaged)

    def decoded(self, halvings: int = 0) -> Iterator[tuple[float, av.VideoFrame, bool]]:
        """Each frame's time since the first (or in its run), the decoder's frame, and whether that is damaged."""
        self.losses[:] = self._known_losses()
        times = _FrameTimes(self._stated_step_s)
        count = 0
        damaged_count = 0
        for frame, damaged in self._decode(halvings):
            self._check_size(*original_size(frame, halvings))
            times.advance(frame.time)
            yield self._time_of(count, times.latest_s), frame, damaged
            count += 1
            if damaged:
                damaged_count += 1
        if not count:
            raise VideoError(f"{self.path}: no frame could be decoded")
        if damaged_count:
            self.losses.append(f"{damaged_count} of {count} frames are damaged")
        self.losses.extend(self._lost_time(times, count))

    def _time_of(self, index: int, stamped_s: float) -> float:
        if self.saved:
            return stamped_s + self.saved.first_s
        if self._fps:
            return index / self._fps
        return stamped_s

    def _lost_time(self, times: _FrameTimes, count: int) -> Iterator[str]:
        mean_step_s = times.latest_s / count
        if times.longest_gap_s > max(_GAP_MEAN_STEPS * mean_step_s, _GAP_S):
            yield f"the timestamps have gaps of up to {times.longest_gap_s:.1f} s"
        leeway_s = max(_SHORTFALL_STATED_STEPS * self._stated_step_s, _SHORTFALL_MEAN_STEPS * mean_step_s, _SHORTFALL_S)
        if self.stated_s - times.latest_s > leeway_s:
            end_s = times.latest_s + self._stated_step_s
            yield f"the video ends at {end_s:.1f} s of the {self.stated_s:.1f} s that it states"

    def _halvings(self, most_pixels: int) -> int:
        """Some decoders can leave out the detail that shrinking would throw away.

        Predicted frames then drift, which costs accuracy unless key frames are frequent.
        """
        if self.pixel_aspect != 1:
            return 0
        width, height = self._size
        working_width, _ = working_size(width, height, most_pixels)
        most = 0
        for halvings in _HALVINGS.get(self._codec_name, ()):
            divisor = 2**halvings
            if width % divisor == 0 and height % divisor == 0 and width // divisor >= working_width:
                most = halvings
        return most if most and self._has_frequent_key_frames() else 0

    def _has_frequent_key_frames(self) -> bool:
        with self.open() as container:
            are_keys = [packet.is_keyframe for packet in islice(self.packets(container), _PACKETS_SAMPLED) if packet]
        predicted_runs = [len(list(run)) for is_key, run in groupby(are_keys) if not is_key]
        return max(predicted_runs, default=0) <= _MOST_PREDICTED_FRAMES

    def _decode(self, halvings: int) -> Iterator[tuple[av.VideoFrame, bool]]:
        with self.open() as container:
            decoder = Decoder(container.streams.video[0], halvings)
            for packet in self.packets(container):
                yield from decoder.decode(packet)
        if decoder.failed:
            self.losses.append(f"{decoder.failed} packets could not be decoded")

    def packets(self, container: av.container.InputContainer) -> Iterator["av.Packet[av.VideoStream] | None"]:
        """The last is None, which has the decoder give up the frames that it still holds."""
        try:
            # An empty packet would flush the decoder; Theora uses them to repeat a frame.
            yield from (packet for packet in container.demux(container.streams.video[0]) if packet.size)
        except (av.FFmpegError, IndexError) as error:  # IndexError: damage looked like the start of a new stream.
            self.losses.append(f"the rest of the file cannot be read ({getattr(error, 'strerror', 'damaged data')})")
        yield None

    def open(self) -> av.container.InputContainer:
        if self.path.is_dir():
            raise VideoError(f"{self.path}: this folder holds no video files or pictures")
        if self.path.suffix.lower() == ".zip":
            raise VideoError(f"{self.path}: unpack this zip, and give its folder")
        try:
            # With the prefix, no file name is taken for a network address.
            container = av.open(f"file:{self.path}", metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise VideoError(f"{self.path}: cannot be read as video ({error.strerror})") from None
        streams = container.streams.video
        if not streams or streams[0].codec_context is None or streams[0].codec_context.name in _TEXT_CODECS:
            container.close()
            raise VideoError(f"{self.path}: holds no video that can be decoded")
        return container

    def _check_size(self, width: int, height: int) -> None:
        if max(width, height) > LARGEST_SIDE:
            raise VideoError(f"{self.path}: {width} x {height} is past the limit of {LARGEST_SIDE} x {LARGEST_SIDE}")


def _stated_rate(container: av.container.InputContainer) -> float:
    stream = container.streams.video[0]
    if container.format.name in _UNTIMED_FORMATS and stream.codec_context.framerate:
        return float(stream.codec_context.framerate)
    return float(stream.guessed_rate or ASSUMED_RATE)


def _stated_length_s(container: av.container.InputContainer, step_s: float) -> float:
    """Zero if it states none."""
    stream = container.streams.video[0]
    if stream.frames and container.format.name == "avi":  # FFmpeg scales a cut AVI's duration to its size.
        return stream.frames * step_s
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    return 0.0


def _described(path: Path) -> tuple[Stated | None, float] | None:
    try:
        video = VideoFile(path, follows_chapters=False)
    except VideoError:
        return None
    return video.created, video.stated_s
