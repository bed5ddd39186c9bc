"""One connection to a live camera. A thread of its own always drains it, so that the analysis never lags."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from threading import Event, Thread
from typing import NamedTuple

import av

from shoalwatch_agent.video.backlog import Backlog, Waiting
from shoalwatch_agent.video.decoding import ASSUMED_RATE, Decoder, Framing, pixel_aspect_of
from shoalwatch_agent.video.frames import LARGEST_SIDE, Frame
from shoalwatch_agent.video.recorder import TICK, Recorder, Stamped
from shoalwatch_agent.video.timeline import Timeline
from shoalwatch_sync.records import OutageCause

_OPEN_TIMEOUT_S = 10.0
_READ_TIMEOUT_S = 6.0
_SILENT_S = 15.0  # Without a packet.
_UNUSABLE_S = 60.0  # Without a frame.
_SKIP_FRAMES_S = 1.0  # Further behind than this, frames are decoded but not analysed.
_SETTLING_S = 1.0  # The first packets come late, in a burst, so it takes this long to tell when the video began.
_POLL_S = 0.5
_CLOSING_S = 1.0
_HIGHEST_RATE = 120
_TIMED_BY_ARRIVAL = {"mpjpeg", "mjpeg", "jpeg_pipe"}  # FFmpeg makes up 25 frames a second for these.
_NO_ACCESS = "this user may not open it; add the user to the group `video`"


class StreamError(Exception):
    """Its message never holds the address, which PyAV's errors do, with the password."""

    def __init__(self, cause: OutageCause, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause: OutageCause = cause

    def __str__(self) -> str:
        return str(self.args[1])


class Stream:
    """When its frames end, `fault` says why, unless it was told to stop."""

    def __init__(self, address: str, record: Callable[[Recorder, Stamped, float], None] | None = None) -> None:
        """Nothing is read until `frames`.

        `record` is called with each packet and the settled `began_s`, before the recorder takes the packet.
        """
        self.began_s = time.monotonic()
        """The uptime of the first frame. It is refined during the first second."""
        self.fault: StreamError | None = None
        self.dropped = 0
        self._container = _connect(address)
        self._record = record
        self._video = self._container.streams.video[0]
        self._decoder = Decoder(self._video)
        self._pixel_aspect = pixel_aspect_of(self._video)
        self._size: tuple[int, int] | None = None
        self._frame_number = 0
        self._backlog = Backlog()
        self._closing = Event()
        self._reader = Thread(target=self._read, name="camera reader", daemon=True)

    def close(self) -> None:
        self._closing.set()
        if self._reader.ident is None:
            self._container.close()
        else:
            self._reader.join(_CLOSING_S)

    def frames(self, most_pixels: int, go_on: Callable[[], bool]) -> Iterator[Frame]:
        self._reader.start()
        framing = Framing(most_pixels, self._pixel_aspect)
        last_given_s: float | None = None
        last_decoded_at_s = time.monotonic()
        for now_s, waiting in self._packets(go_on):
            is_late = now_s - waiting.arrived_s > _SKIP_FRAMES_S
            for decoded, damaged in self._decoder.decode(waiting.stamped.packet()):
                self._frame_number += 1
                last_decoded_at_s = now_s
                fault = self._fault_of_size(decoded.width, decoded.height)
                if fault:
                    self.fault = fault
                    return
                time_s = (decoded.pts or 0) / TICK.denominator
                if time_s < 0 or (last_given_s is not None and (is_late or time_s <= last_given_s)):
                    self.dropped += 1
                    continue
                last_given_s = time_s
                yield framing.frame(self._frame_number, time_s, decoded, damaged)
            if now_s - last_decoded_at_s > _UNUSABLE_S:
                self.fault = StreamError("unusable", "nothing that it sends can be decoded")
                return

    def _packets(self, go_on: Callable[[], bool]) -> Iterator[tuple[float, Waiting]]:
        """Each with the uptime at which it left the backlog."""
        last_packet_at_s = time.monotonic()
        while go_on():
            waiting, discarded = self._backlog.take(_POLL_S)
            self._frame_number += discarded
            self.dropped += discarded
            now_s = time.monotonic()
            if waiting:
                last_packet_at_s = now_s
                yield now_s, waiting
            elif self.fault:
                return
            elif now_s - last_packet_at_s > _SILENT_S:
                self.fault = StreamError("silent", "it has stopped sending")
                return

    def _fault_of_size(self, width: int, height: int) -> StreamError | None:
        if max(width, height) > LARGEST_SIDE:
            return StreamError("unusable", f"its frames are past the limit of {LARGEST_SIDE} pixels a side")
        if self._size is None:
            self._size = (width, height)
        if self._size != (width, height):
            return StreamError("resized", f"its resolution changed to {width} x {height}")
        return None

    def _read(self) -> None:
        """This and what follows run in the reader's thread."""
        fault = StreamError("ended", "it closed the connection")
        unrecorded: deque[Stamped] = deque()
        try:
            with self._container, closing(Recorder(self._video)) as recorder:
                try:
                    self._drain(recorder, unrecorded)
                finally:
                    self._hand_over(recorder, unrecorded)
        except (av.ExitError, TimeoutError):
            fault = StreamError("silent", "it has stopped sending")
        except (av.FFmpegError, OSError, IndexError) as error:
            fault = StreamError("ended", f"the connection broke ({getattr(error, 'strerror', 'damaged data')})")
        finally:
            self.fault = self.fault or fault
            self._backlog.end()

    def _drain(self, recorder: Recorder, unrecorded: deque[Stamped]) -> None:
        rate = min(float(self._video.guessed_rate or ASSUMED_RATE), _HIGHEST_RATE)
        timeline = Timeline(1 / rate, stamps_are_real=self._container.format.name not in _TIMED_BY_ARRIVAL)
        opened_s = self.began_s
        earliest_beginning_s = math.inf
        first_packet_at_s = None
        for packet in self._container.demux():  # Every stream, or sound alone would keep this from ever returning.
            if self._closing.is_set():
                return
            if packet.stream is not self._video or not packet.size:
                continue
            now_s = time.monotonic()
            if first_packet_at_s is None:
                if not packet.is_keyframe:
                    continue
                first_packet_at_s = now_s
            stamped = timeline.stamp(packet, now_s - self.began_s)  # type: ignore[arg-type]
            has_settled = now_s - first_packet_at_s >= _SETTLING_S
            if not has_settled:
                earliest_beginning_s = min(earliest_beginning_s, now_s - stamped.decoded_s)
                self.began_s = max(earliest_beginning_s, opened_s)
            self._backlog.put(now_s, stamped)
            unrecorded.append(stamped)
            if has_settled:
                self._hand_over(recorder, unrecorded)

    def _hand_over(self, recorder: Recorder, packets: deque[Stamped]) -> None:
        while packets:
            stamped = packets.popleft()
            if self._record:
                self._record(recorder, stamped, self.began_s)
                recorder.add(stamped)


class _Attempt(NamedTuple):
    format: str | None
    options: dict[str, str]


def _connect(address: str) -> av.container.InputContainer:
    timeouts = (_OPEN_TIMEOUT_S, _READ_TIMEOUT_S)
    for attempt in _attempts(address):
        try:
            container = av.open(
                address, "r", attempt.format, attempt.options, metadata_errors="replace", timeout=timeouts
            )
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError, PermissionError):
            fault = StreamError("refused", "it refused the user name or password" if "://" in address else _NO_ACCESS)
        except (av.ExitError, TimeoutError):
            fault = StreamError("unreachable", "it does not answer")
        except (av.FFmpegError, OSError) as error:
            fault = StreamError("unreachable", f"it cannot be opened ({error.strerror})")
        else:
            if container.streams.video and container.streams.video[0].codec_context:
                return container
            container.close()
            fault = StreamError("unusable", "it sends no video that can be decoded")
    raise fault


def _attempts(address: str) -> list[_Attempt]:
    scheme = address.partition("://")[0].lower()
    if scheme.startswith("rtsp"):
        return [_Attempt(None, {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "2"})]
    if scheme.startswith("http"):  # Packets read while probing would all seem to have come at once.
        return [_Attempt(None, {"analyzeduration": "1", "fpsprobesize": "0"})]
    # Compressed frames, if the camera has them, need less of the bus and of the disk.
    return [_Attempt("v4l2", {"input_format": "mjpeg"}), _Attempt("v4l2", {})]
