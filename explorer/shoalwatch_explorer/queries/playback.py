"""A clip's video as browsers play it: H.264 in a plain MP4."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer
from av.video.stream import VideoStream

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.wire.saved_clip import SavedClip

_VIDEOS_KEPT = 8
_TIME_BASE = Fraction(1, 90000)
_SAME_TIME_S = 1e-4
_PLAYABLE_PIXELS = ("yuv420p", "yuvj420p")
# The file comes from a device, so it may be only of the kinds that devices write, and may name no address.
_READING_OPTIONS = {"format_whitelist": "mov,matroska,nut", "protocol_whitelist": "file"}


class Playable(NamedTuple):
    path: Path
    lead_s: float
    """How much of it comes before the clip's own start, since a video must begin with a key frame."""
    lead_frames: int
    pixel_aspect: float
    """A pixel's width over its height. Boxes are in those pixels, and a browser makes them square."""


class Player:
    """Keeps the last few videos on disk, since a browser asks for each in many pieces."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory()
        self._lock = Lock()
        self._ready: dict[str, Playable] = {}

    def playable(self, key: object, pieces: Iterable[bytes]) -> Playable:
        """The `pieces` of the device's file are read only if the video with this key is not ready."""
        name = digest_of(key)
        with self._lock:
            if name not in self._ready:
                self._make_room()
                self._ready[name] = self._prepare(name, pieces)
            return self._ready[name]

    def close(self) -> None:
        self._folder.cleanup()

    def _make_room(self) -> None:
        if len(self._ready) >= _VIDEOS_KEPT:
            oldest = next(iter(self._ready))
            self._ready.pop(oldest).path.unlink()

    def _prepare(self, name: str, pieces: Iterable[bytes]) -> Playable:
        original = Path(self._folder.name, "original")
        with original.open("wb") as file:
            file.writelines(pieces)
        try:
            return _convert(original, original.with_name(f"{name}.mp4"))
        except (av.FFmpegError, IndexError, ValueError):
            raise InputError("the video that the device sent cannot be played") from None
        finally:
            original.unlink()


class _Packets:
    """A file's video packets, whose times it notes as they go by."""

    def __init__(self, source: InputContainer, video: VideoStream) -> None:
        self._source = source
        self._video = video
        self.first_pts = 0
        self.times_s: list[float] = []
        """From the first."""

    def __iter__(self) -> Iterator[Any]:
        for packet in self._source.demux(self._video):
            if packet.pts is not None:
                if not self.times_s:
                    self.first_pts = packet.pts
                self.times_s.append(float((packet.pts - self.first_pts) * packet.time_base))
            yield packet


def _convert(original: Path, out: Path) -> Playable:
    with (
        av.open(original, options=_READING_OPTIONS) as source,
        av.open(out, "w", options={"movflags": "faststart"}) as target,
    ):
        video = source.streams.video[0]
        saved = SavedClip.of(source.metadata)
        pixel_aspect = video.sample_aspect_ratio or Fraction(1)
        packets = _Packets(source, video)
        if video.codec_context.name == "h264" and video.codec_context.pix_fmt in _PLAYABLE_PIXELS:
            _copy(packets, video, target)
        else:
            _encode(packets, video, pixel_aspect, target)
    lead_s = max(saved.from_s - saved.first_s, 0) if saved else 0.0
    lead_times_s = [time_s for time_s in packets.times_s if time_s < lead_s - _SAME_TIME_S]
    return Playable(out, lead_s, len(lead_times_s), float(pixel_aspect))


def _copy(packets: _Packets, video: VideoStream, target: OutputContainer) -> None:
    stream = target.add_stream_from_template(video)
    for packet in packets:
        if packet.pts is None or packet.dts is None:
            continue
        packet.pts -= packets.first_pts
        packet.dts -= packets.first_pts
        packet.stream = stream
        target.mux(packet)


def _encode(packets: _Packets, video: VideoStream, pixel_aspect: Fraction, target: OutputContainer) -> None:
    stream = target.add_stream("libx264", options={"preset": "ultrafast", "crf": "23"})
    # Colour is kept for each 2 x 2 pixels, so the sides must be even.
    stream.width = video.width // 2 * 2
    stream.height = video.height // 2 * 2
    stream.codec_context.time_base = _TIME_BASE
    stream.codec_context.sample_aspect_ratio = pixel_aspect
    for packet in packets:
        with suppress(av.InvalidDataError):  # One damaged frame should not cost the rest.
            for frame in packet.decode():
                frame.pts = (frame.pts or 0) - packets.first_pts
                target.mux(stream.encode(frame))
    target.mux(stream.encode())
