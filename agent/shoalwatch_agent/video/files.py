"""Video files, and decoding whatever can be decoded."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import av

from shoalwatch_agent.video.frames import (
    LARGEST_SIDE,
    WORKING_PIXELS,
    Decoder,
    Frame,
    Framing,
    Picture,
    is_blank,
    pixel_aspect_of,
    to_picture,
    working_size,
)
from shoalwatch_agent.video.stated_times import Stated, after_earlier_chapters, stated_in
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import LIVE_TIME_SOURCES
from shoalwatch_sync.wire.saved_clip import SavedClip

_HALVINGS = {"mjpeg": (1, 2, 3), "mpeg4": (2,)}  # At half size, MPEG-4 decodes no faster.
_MOST_PREDICTED = 35
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg would play a text file as a film of a terminal.
_UNTIMED_FORMATS = {"h264", "hevc", "mjpeg", "mpjpeg", "jpeg_pipe", "m4v"}
_GLANCE = 96, 64
_CUT_SHORT = "the video ends", "the rest of the file"


class VideoError(InputError):
    """A file gives no frames."""


class Opening(NamedTuple):
    digest: str
    """Of the first frame, which stays the same while a recorder is still adding to the file."""
    is_blank: bool
    """It begins and ends with nothing to see, so another file may be the same to the byte."""


class VideoFile:
    """One file. After its frames have been read, `losses` says what could not be."""

    def __init__(self, path: Path, fps: float | None = None, follows_chapters: bool = True) -> None:
        self.path = path
        self._fps = fps
        with self.open() as container:
            stream = container.streams.video[0]
            self._coding = stream.codec_context.name, stream.codec_context.width, stream.codec_context.height
            self._check_size(*self._coding[1:])
            self.pixel_aspect = pixel_aspect_of(stream)
            saved = SavedClip.of(container.metadata)
            self.saved = saved if saved and saved.time_source in LIVE_TIME_SOURCES else None
            is_untimed = container.format.name in _UNTIMED_FORMATS
            stated_rate = float((stream.codec_context.framerate if is_untimed else None) or stream.guessed_rate or 25)
            self.rate = fps or stated_rate
            self.rate_is_assumed = is_untimed and not fps
            self._stated_step_s = 1 / stated_rate
            self.stated_s = 0.0
            if stream.frames and container.format.name == "avi":  # FFmpeg scales a cut AVI's duration to its size.
                self.stated_s = stream.frames * self._stated_step_s
            elif stream.duration and stream.time_base:
                self.stated_s = float(stream.duration * stream.time_base)
            elif container.duration and len(container.streams) == 1:
                self.stated_s = container.duration / av.time_base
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
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]

    @cached_property
    def opening(self) -> Opening:
        return self.read_opening()

    def read_opening(self) -> Opening:
        with self.open() as container:
            digest = hashlib.sha256(bytes(next(self.packets(container)) or b"")).hexdigest()[:24]
        first = next((frame for frame, _ in self._decode(0)), None)
        self.losses[:] = self._known_losses()
        if first is None or not is_blank(to_picture(first, _GLANCE, turns=0)):
            return Opening(digest, is_blank=False)
        last = self.last_glance()
        return Opening(digest, last is None or is_blank(last))

    def last_glance(self) -> Picture | None:
        """Its last key frame, very small. None if the file cannot be searched so far."""
        with suppress(av.FFmpegError, VideoError), self.open() as container:
            container.seek((container.start_time or 0) + round(self.stated_s * av.time_base))
            for frame in container.decode(container.streams.video[0]):
                return to_picture(frame, _GLANCE, turns=0)
        return None

    def frames(self, most_pixels: int = WORKING_PIXELS) -> Iterator[Frame]:
        """Of a saved clip, only its own, and not those since the key frame before it."""
        halvings = self._halvings(most_pixels)
        framing, saved = Framing(most_pixels, self.pixel_aspect, halvings), self.saved
        for number, (time_s, decoded, damaged) in enumerate(self.decoded(halvings), 1):
            if not saved or saved.from_s <= time_s + 1e-6 < saved.until_s:
                yield framing.frame(number, time_s, decoded, damaged)

    def decoded(self, halvings: int = 0) -> Iterator[tuple[float, av.VideoFrame, bool]]:
        """Each frame as the decoder gives it, its time since the first (or in its run), and whether it is damaged."""
        self.losses[:] = self._known_losses()
        count = damaged_count = 0
        time_s, shift_s, step_s = -self._stated_step_s, None, self._stated_step_s
        longest_gap_s = 0.0
        for frame, damaged in self._decode(halvings):
            self._check_size(frame.width << halvings, frame.height << halvings)
            stamp: float | None = frame.time
            if stamp is not None and shift_s is not None and stamp + shift_s > time_s:
                longest_gap_s = max(longest_gap_s, stamp + shift_s - time_s)
                time_s = stamp + shift_s
            else:  # The first frame, or a timestamp that is missing or steps back: carry on at the stated rate.
                time_s += step_s
                shift_s = shift_s if stamp is None else time_s - stamp
            yield (
                (time_s + self.saved.first_s if self.saved else count / self._fps if self._fps else time_s),
                frame,
                damaged,
            )
            count += 1
            damaged_count += damaged
        if not count:
            raise VideoError(f"{self.path}: no frame could be decoded")
        if damaged_count:
            self.losses.append(f"{damaged_count} of {count} frames are damaged")
        if longest_gap_s > max(3.5 * time_s / count, 0.25):
            self.losses.append(f"the timestamps have gaps of up to {longest_gap_s:.1f} s")
        if self.stated_s - time_s > max(4 * step_s, 2 * time_s / count, 0.3):
            self.losses.append(f"the video ends at {time_s + step_s:.1f} s of the {self.stated_s:.1f} s that it states")

    def _halvings(self, most_pixels: int) -> int:
        """Some decoders can leave out the detail that shrinking would throw away.

        Predicted frames then drift, which costs accuracy unless key frames are frequent.
        """
        codec, width, height = self._coding
        if self.pixel_aspect != 1:
            return 0
        least = working_size(width, height, most_pixels)[0]
        if not (
            fitting := [n for n in _HALVINGS.get(codec, ()) if width >> n >= least and not (width | height) % 2**n]
        ):
            return 0
        with self.open() as container:
            keys = (packet.is_keyframe for packet in islice(self.packets(container), 100) if packet)
            drifts = any(not is_key and len(list(run)) > _MOST_PREDICTED for is_key, run in groupby(keys))
        return 0 if drifts else fitting[-1]

    def _decode(self, halvings: int) -> Iterator[tuple[av.VideoFrame, bool]]:
        with self.open() as container:
            decoder = Decoder(container.streams.video[0], halvings)
            for packet in self.packets(container):
                yield from decoder.decode(packet)
        if decoder.failed:
            self.losses.append(f"{decoder.failed} packets could not be decoded")

    def packets(self, container: av.container.InputContainer) -> Iterator["av.Packet[av.VideoStream] | None"]:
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


def _described(path: Path) -> tuple[Stated | None, float] | None:
    try:
        video = VideoFile(path, follows_chapters=False)
    except VideoError:
        return None
    return video.created, video.stated_s
