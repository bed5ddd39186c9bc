"""Small grey copies of recent frames. Keeping them is all that an ordinary scene pays for dense schools."""

from typing import NamedTuple

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.view.samples import Relabelling, Sample

_STEP_S = 0.06  # Every frame at 15 fps, and every second one at 25 or 30.
_MOST_PIXELS = 80_000


class Shot(NamedTuple):
    time_s: float
    grey: Pixels
    sample: Sample


class Shots:
    def __init__(self) -> None:
        self._shots: list[Shot] = []

    def add(self, time_s: float, grey: Pixels, sample: Sample) -> None:
        if self._shots and time_s - self._shots[-1].time_s < _STEP_S:
            return
        while grey.size > _MOST_PIXELS:  # OpenCV's area filter is quick only for an exact halving.
            rows = grey.shape[0] // 2
            columns = grey.shape[1] // 2
            grey = cv2.resize(grey[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        self._shots.append(Shot(time_s, grey, sample))

    def relabel(self, relabelling: Relabelling) -> None:
        self._shots = [shot._replace(sample=relabelling.applied_to(shot.sample)) for shot in self._shots]

    def between(self, start_s: float, end_s: float) -> list[Shot]:
        """Those in which the camera could see."""
        return [shot for shot in self._shots if start_s <= shot.time_s <= end_s and shot.sample.sees]

    def thin_before(self, time_s: float, step_s: float, oldest_s: float) -> None:
        """Of the shots before `time_s`, keep one every `step_s`, back to `oldest_s`."""
        past = spaced([shot for shot in self._shots if oldest_s <= shot.time_s < time_s], step_s)
        self._shots = past + [shot for shot in self._shots if shot.time_s >= time_s]


def spaced(shots: list[Shot], step_s: float) -> list[Shot]:
    kept = shots[:1]
    for shot in shots:
        if shot.time_s - kept[-1].time_s >= step_s - 1e-3:
            kept.append(shot)
    return kept
