"""A clip's video as browsers play it: H.264 in a plain MP4."""

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import NamedTuple

import av

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.wire.saved_clip import SavedClip

_KEPT = 8
_TICK = Fraction(1, 90000)
_OPTIONS = {
    "format_whitelist": "mov,matroska,nut",
    "protocol_whitelist": "file",
}  # It comes from a device, and may lie.


class Playable(NamedTuple):
    path: Path
    lead_s: float
    """Before the clip's own start, from the key frame on. So is `lead_frames`."""
    lead_frames: int
    pixel_aspect: float
    """A pixel's width over its height. Boxes are in those pixels, and a browser makes them square."""


class Player:
    """Keeps the last few on disk, since a browser asks for a video in many pieces."""

    def __init__(self) -> None:
        self._folder, self._lock, self._ready = TemporaryDirectory(), Lock(), dict[str, Playable]()
        self.close = self._folder.cleanup

    def playable(self, key: object, pieces: Iterable[bytes]) -> Playable:
        with self._lock:
            if (name := digest_of(key)) not in self._ready:
                if len(self._ready) >= _KEPT:
                    self._ready.pop(next(iter(self._ready))).path.unlink()
                with (original := Path(self._folder.name, "original")).open("wb") as file:
                    file.writelines(pieces)
                try:
                    self._ready[name] = _convert(original, original.with_name(f"{name}.mp4"))
                except (av.FFmpegError, IndexError, ValueError):
                    raise InputError("the video that the device sent cannot be played") from None
                finally:
                    original.unlink()
            return self._ready[name]


def _convert(original: Path, out: Path) -> Playable:
    with av.open(original, options=_OPTIONS) as source, av.open(out, "w", options={"movflags": "faststart"}) as target:
        video, saved, times_s = source.streams.video[0], SavedClip.of(source.metadata), []
        pixel_aspect = video.sample_aspect_ratio or Fraction(1)
        as_it_is = video.codec_context.name == "h264" and video.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
        if as_it_is:
            stream = target.add_stream_from_template(video)
        else:
            stream = target.add_stream("libx264", options={"preset": "ultrafast", "crf": "23"})
            stream.width, stream.height = video.width // 2 * 2, video.height // 2 * 2
            stream.codec_context.time_base = _TICK
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        first = None
        for packet in source.demux(video):
            if packet.pts is not None:
                first = packet.pts if first is None else first
                times_s.append(float((packet.pts - first) * packet.time_base))
            if as_it_is and packet.dts is not None and packet.pts is not None and first is not None:
                packet.pts, packet.dts, packet.stream = packet.pts - first, packet.dts - first, stream
                target.mux(packet)
            elif not as_it_is:
                with suppress(av.InvalidDataError):  # One damaged frame should not cost the rest.
                    for frame in packet.decode():
                        frame.pts = (frame.pts or 0) - (first or 0)
                        target.mux(stream.encode(frame))
        if not as_it_is:
            target.mux(stream.encode())
    lead_s = max(saved.from_s - saved.first_s, 0) if saved else 0.0
    return Playable(out, lead_s, sum(time_s < lead_s - 1e-4 for time_s in times_s), float(pixel_aspect))
