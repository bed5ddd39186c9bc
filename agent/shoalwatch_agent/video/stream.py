"""One connection to a live camera. A thread of its own always drains it, so that the analysis never lags."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from threading import Condition, Event, Thread

import av

from shoalwatch_agent.video.frames import LARGEST_SIDE, Decoder, Frame, Framing, pixel_aspect_of
from shoalwatch_agent.video.recorder import TICK, Recorder, Stamped
from shoalwatch_agent.video.timeline import Timeline
from shoalwatch_sync.records import OutageCause

_OPEN_S, _READ_S, _SILENT_S, _UNUSABLE_S = 10.0, 6.0, 15.0, 60.0
_SKIP_FRAMES_S, _SKIP_PACKETS_S = 1.0, 3.0
"""Further behind than the first, frames are decoded but not analysed. Past the second, decoding jumps ahead too."""
_SETTLING_S = 1.0
_MOST_WAITING_BYTES = 64 * 1000**2
_NO_ACCESS = "this user may not open it; add the user to the group `video`"
_TIMED_BY_ARRIVAL = {"mpjpeg", "mjpeg", "jpeg_pipe"}  # FFmpeg makes up 25 frames a second for these.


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
        self._container, self._record = _open(address), record
        self._video = self._container.streams.video[0]
        self._decoder = Decoder(self._video)
        self._pixel_aspect = pixel_aspect_of(self._video)
        self._waiting: deque[tuple[float, Stamped]] = deque()
        self._waiting_bytes = self._thrown = 0
        self._changed, self._closing = Condition(), Event()
        self._reader = Thread(target=self._read, name="camera reader", daemon=True)

    def close(self) -> None:
        self._closing.set()
        if self._reader.ident is None:
            self._container.close()
        else:
            self._reader.join(1.0)

    def frames(self, most_pixels: int, go_on: Callable[[], bool]) -> Iterator[Frame]:
        self._reader.start()
        framing, number, last_s, size = Framing(most_pixels, self._pixel_aspect), 0, -1.0, None
        packet_s = frame_s = time.monotonic()
        while go_on():
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self.fault, 0.5)
                entry, thrown, self._thrown = self._waiting.popleft() if self._waiting else None, self._thrown, 0
                self._waiting_bytes -= len(entry[1].data) if entry else 0
            number, self.dropped, now_s = number + thrown, self.dropped + thrown, time.monotonic()
            if not entry:
                if self.fault or now_s - packet_s > _SILENT_S:
                    self.fault = self.fault or StreamError("silent", "it has stopped sending")
                    return
                continue
            packet_s = now_s
            for decoded, damaged in self._decoder.decode(entry[1].packet()):
                number, frame_s, time_s = number + 1, now_s, (decoded.pts or 0) / TICK.denominator
                if max(shape := (decoded.width, decoded.height)) > LARGEST_SIDE:
                    self.fault = StreamError(
                        "unusable", f"its frames are past the limit of {LARGEST_SIDE} pixels a side"
                    )
                    return
                if (size := size or shape) != shape:
                    self.fault = StreamError("resized", "its resolution changed to {} x {}".format(*shape))
                    return
                if time_s < 0 or time_s <= last_s or (now_s - entry[0] > _SKIP_FRAMES_S and last_s >= 0):
                    self.dropped += 1
                else:
                    yield framing.frame(number, last_s := time_s, decoded, damaged)
            if now_s - frame_s > _UNUSABLE_S:
                self.fault = StreamError("unusable", "nothing that it sends can be decoded")
                return

    def _read(self) -> None:
        container, video = self._container, self._video
        by_arrival = container.format.name in _TIMED_BY_ARRIVAL
        timeline = Timeline(1 / min(float(video.guessed_rate or 25), 120), stamps_are_real=not by_arrival)
        fault, first_s = StreamError("ended", "it closed the connection"), None
        opened_s, began_s, unrecorded = self.began_s, float("inf"), deque[Stamped]()
        try:
            with container, closing(Recorder(video)) as recorder, ExitStack() as ending:
                ending.callback(self._hand_over, recorder, unrecorded)
                for packet in container.demux():  # Every stream, or sound alone would keep this from ever returning.
                    if self._closing.is_set():
                        return
                    if packet.stream is not video or not packet.size or not (first_s or packet.is_keyframe):
                        continue
                    now_s = time.monotonic()
                    stamped = timeline.stamp(packet, now_s - self.began_s)  # type: ignore[arg-type]
                    settled = now_s - (first_s := first_s or now_s) >= _SETTLING_S
                    if not settled:  # The first packets come late, in a burst.
                        self.began_s = began_s = max(min(began_s, now_s - stamped.decoded_s), opened_s)
                    self._offer(now_s, stamped)
                    unrecorded.append(stamped)
                    if settled:
                        self._hand_over(recorder, unrecorded)
        except (av.ExitError, TimeoutError):
            fault = StreamError("silent", "it has stopped sending")
        except (av.FFmpegError, OSError, IndexError) as error:
            fault = StreamError("ended", f"the connection broke ({getattr(error, 'strerror', 'damaged data')})")
        finally:
            with self._changed:
                self.fault = self.fault or fault
                self._changed.notify()

    def _hand_over(self, recorder: Recorder, packets: deque[Stamped]) -> None:
        while packets:
            stamped = packets.popleft()
            if self._record:
                self._record(recorder, stamped, self.began_s)
                recorder.add(stamped)

    def _offer(self, now_s: float, stamped: Stamped) -> None:
        with self._changed:
            behind = self._waiting and now_s - self._waiting[0][0] > _SKIP_PACKETS_S
            if (behind and stamped.is_key) or self._waiting_bytes > _MOST_WAITING_BYTES:
                self._thrown, self._waiting_bytes = self._thrown + len(self._waiting), 0
                self._waiting.clear()
            self._waiting.append((now_s, stamped))
            self._waiting_bytes += len(stamped.data)
            self._changed.notify()


def _open(address: str) -> av.container.InputContainer:
    scheme = address.partition("://")[0].lower()
    attempts: list[tuple[str | None, dict[str, str]]]
    if scheme.startswith("rtsp"):
        attempts = [(None, {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "2"})]
    elif scheme.startswith("http"):  # Packets read while probing would all seem to have come at once.
        attempts = [(None, {"analyzeduration": "1", "fpsprobesize": "0"})]
    else:  # Compressed frames, if the camera has them, need less of the bus and of the disk.
        attempts = [("v4l2", {"input_format": "mjpeg"}), ("v4l2", {})]
    for form, options in attempts:
        try:
            container = av.open(address, "r", form, options, metadata_errors="replace", timeout=(_OPEN_S, _READ_S))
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
