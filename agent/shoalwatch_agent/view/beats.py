"""Frames in runs of half a second.

Only one frame in a run is examined while all is well, and whatever is found there can still be mended in the others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.view.relief import Relief, ReliefMaker

BEAT_S = 0.5
_MOST_FRAMES = 60


@dataclass(frozen=True)
class Beat:
    frames: list[Frame]
    relief_maker: ReliefMaker
    grey: bool = False

    @property
    def end_s(self) -> float:
        return self.frames[-1].time_s

    @cached_property
    def relief(self) -> Relief:
        """Of the last frame."""
        return self.relief_maker.relief(self.frames[-1].picture.y)


def in_beats(frames: Iterable[Frame], relief_maker: ReliefMaker) -> Iterator[Beat]:
    run: list[Frame] = []
    ended_s = 0.0
    for frame in frames:
        run.append(frame)
        if frame.time_s - ended_s >= BEAT_S - 1e-6 or len(run) == _MOST_FRAMES:
            yield Beat(run, relief_maker)
            run = []
            ended_s = frame.time_s
    if run:
        yield Beat(run, relief_maker)
