"""Saving a camera's own packets, without decoding or encoding them."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av

from shoalwatch_sync.wire.saved_clip import SUFFIXES, SavedClip

TICK = Fraction(1, 90000)
_FORMATS = {  # By codec. NUT takes any other, though fewer players know it.
    **dict.fromkeys(("h264", "hevc", "av1", "vp9", "mpeg4", "mjpeg"), "mp4"),
    **dict.fromkeys(("vp8", "theora", "mpeg1video", "mpeg2video", "ffv1", "prores"), "matroska"),
}
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}  # Survives a crash.
_LARGEST_GROUP_BYTES = 32 * 1000**2


class Stamped(NamedTuple):
    data: bytes
    decoded_s: float
    shown_s: float
    is_key: bool

    def packet(self, since_s: float = 0) -> "av.Packet[Any]":
        packet: av.Packet[Any] = av.Packet(len(self.data))  # Its own copy, padded as decoders need.
        packet.update(self.data)
        packet.time_base = TICK
        packet.is_keyframe = self.is_key
        packet.dts = round((self.decoded_s - since_s) * TICK.denominator)
        packet.pts = round((self.shown_s - since_s) * TICK.denominator)
        return packet


class Recorder:
    """Each file starts at the key frame before its beginning. A failure to write costs only the rest of that file."""

    def __init__(self, template: av.VideoStream) -> None:
        self._template = template
        self.failure: str | None = None
        """Why the latest file is not whole."""
        self._group: list[Stamped] = []
        """The packets since the latest key frame."""
        self._group_bytes = 0
        self._place: Callable[[str, float], tuple[Path, SavedClip]] | None = None
        self._container: av.container.OutputContainer | None = None

    def begin(self, place: Callable[[str, float], tuple[Path, SavedClip]]) -> None:
        """Start a new file with the next packet. `place` is told its suffix and the time of its first frame."""
        self.close()
        self._place = place
        self.failure = None

    def add(self, stamped: Stamped) -> None:
        self._add_to_group(stamped)
        try:
            if self._place and self._group:
                self._open(self._place)
            elif self._container and stamped.is_key and not self._path.exists():  # Deleted for want of space.
                self.close()
            elif self._container:
                self._write(stamped)
        except (av.FFmpegError, OSError, ValueError) as error:
            self.failure = getattr(error, "strerror", None) or type(error).__name__
            self.close()

    def close(self) -> None:
        container = self._container
        self._container = None
        self._place = None
        if container:
            with suppress(av.FFmpegError, OSError):
                container.close()

    def _add_to_group(self, stamped: Stamped) -> None:
        if stamped.is_key or self._group_bytes > _LARGEST_GROUP_BYTES:
            self._group = []
            self._group_bytes = 0
        if stamped.is_key or self._group:
            self._group.append(stamped)
            self._group_bytes += len(stamped.data)

    def _open(self, place: Callable[[str, float], tuple[Path, SavedClip]]) -> None:
        form = _FORMATS.get(self._template.codec_context.codec.canonical_name, "nut")
        self._path, saved = place(SUFFIXES[form], self._group[0].shown_s)
        self._place = None
        self._since_s = self._group[0].decoded_s
        self._last_tick = -1
        options = _FRAGMENTED if form == "mp4" else {}
        self._container = av.open(f"file:{self._path}", "w", form, container_options=options)
        self._stream = self._container.add_stream_from_template(self._template, opaque=True)
        self._stream.time_base = TICK
        if form == "nut":  # The tag is all that says how raw pixels lie.
            self._stream.codec_context.codec_tag = self._template.codec_context.codec_tag
        self._container.metadata["comment"] = saved.model_dump_json()
        for stamped in self._group:
            self._write(stamped)

    def _write(self, stamped: Stamped) -> None:
        assert self._container
        packet = stamped.packet(self._since_s)
        self._last_tick = max(packet.dts or 0, self._last_tick + 1)
        packet.dts = self._last_tick
        packet.pts = max(packet.pts or 0, self._last_tick)
        packet.stream = self._stream
        self._container.mux(packet)
