"""A video file that is opened and decoded only in a decoder's process."""

from collections.abc import Iterator
from pathlib import Path

from shoalwatch_agent.video.files import Opening, VideoFile
from shoalwatch_agent.video.frames import WORKING_PIXELS, Frame, Picture
from shoalwatch_agent.video.isolation import Decoders, Parent


class IsolatedFile(VideoFile):
    def __init__(self, path: Path, fps: float | None, decoders: Decoders) -> None:
        """The file is described in the other process, and that description is copied into this object."""
        self._plain = decoders.result(VideoFile, path, fps)
        vars(self).update(vars(self._plain), losses=[])
        self._decoders = decoders

    def frames(self, most_pixels: int = WORKING_PIXELS) -> Iterator[Frame]:
        """`losses` is changed in place, because an `Origin` holds the same list."""
        self.losses[:] = self._plain.losses
        self.losses[:] = yield from self._decoders.items(_send_frames, [self._plain, most_pixels])

    def read_opening(self) -> Opening:
        return self._decoders.result(VideoFile.read_opening, self._plain)

    def last_glance(self) -> Picture | None:
        return self._decoders.result(VideoFile.last_glance, self._plain)


def _send_frames(parent: Parent, video: VideoFile, most_pixels: int) -> list[str]:
    for frame in video.frames(most_pixels):
        parent.send(frame)
    return video.losses
