"""Reading a live camera within a decoder's process, and saving its packets there."""

from contextlib import closing
from typing import NamedTuple

from shoalwatch_agent.video.frames import ROUNDING_S, Frame
from shoalwatch_agent.video.isolation import Parent
from shoalwatch_agent.video.recorder import Recorder, Stamped
from shoalwatch_agent.video.stream import Stream
from shoalwatch_sync.support.supervision import Every

_SIGN_OF_LIFE_S = 0.5


class Arrival(NamedTuple):
    frame: Frame
    began_s: float
    dropped: int
    saving_failure: str | None


def send_stream(parent: Parent, address: str, most_pixels: int, clip_s: int | None) -> None:
    """Sends each `Arrival`, and None twice a second to show that it is not hung. It ends with a `StreamError`.

    With `clip_s`, each clip is saved if the parent answers that video is `wanted`, at the `place` that it gives.
    """
    saving = _Saving(parent, clip_s) if clip_s else None
    sign_due = Every(_SIGN_OF_LIFE_S)

    def go_on() -> bool:
        if sign_due():
            parent.send(None)
        return True

    with closing(Stream(address, saving)) as stream:
        for frame in stream.frames(most_pixels, go_on):
            parent.send(Arrival(frame, stream.began_s, stream.dropped, saving.failure if saving else None))
    if stream.fault:
        raise stream.fault


class _Saving:
    """It is called in the stream's own thread."""

    def __init__(self, parent: Parent, clip_s: int) -> None:
        self._parent = parent
        self._clip_s = clip_s
        self._offset_s = -1
        self.failure: str | None = None

    def __call__(self, recorder: Recorder, packet: Stamped, began_s: float) -> None:
        offset_s = int(max(packet.decoded_s + ROUNDING_S, 0) // self._clip_s) * self._clip_s
        if offset_s > self._offset_s:
            self._offset_s = offset_s
            recorder.close()
            if self._parent.ask("wanted"):
                recorder.begin(lambda suffix, first_s: self._parent.ask("place", offset_s, began_s, suffix, first_s))
        self.failure = recorder.failure
