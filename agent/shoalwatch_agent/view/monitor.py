"""The state of the view, judged twice a second from a thumbnail.

A typhoon, a fouled lens and a hung camera all look like a fall in fish numbers unless they are measured.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.video.frames import Frame
from shoalwatch_sync.records import View, ViewMeasures

PERSISTS_S = 3.0
"""A passing fish can hide or change much of the view, so some states must last this long. They then count from
their beginning."""

_SAMPLE_S = 0.5
_THUMBNAIL, _CELLS = (64, 40), (8, 5)
_DARK_LEVELS, _BLANK_LEVELS = 22, 5
_MURKY_CONTRAST = 0.012
_NOISE_LEVELS = 0.5
_STILL_LEVELS, _GRAIN_LEVELS, _KEY_FRAME_S = 0.02, (0.15, 4.0), 12.0
_SETTLING_S = 10.0  # A new scenery holds fish until it has had time to lose them.
_FEWEST_DETAILED = 12  # Cells. In a plain tank, the few that there are may be resting fish.
_SAME_PLACE = 0.7
_MEMORY_S = 3 * 86400.0


@dataclass
class Sample:
    time_s: float
    state: View
    sees: bool
    brightness: float
    contrast: float
    obscured: float
    change: float
    shift: float = 0.0
    new_scene: bool = False
    """The scenery no longer shows what the camera does, and must be learned afresh."""


@dataclass
class UsualView:
    """What a clean view looks like. A live camera's is kept for months, since a lens fouls over weeks."""

    detail: Floats = field(default_factory=lambda: np.zeros(_CELLS[::-1], np.float32))
    landmarks: Floats | None = None
    grey: bool | None = None
    """The camera's mode when these were learned."""
    other: "UsualView | None" = None
    """The same for its other mode, since by infrared light the same scene looks quite different."""
    has_colour: bool | None = None
    """False once the camera has been grey by day, and None until it is known."""

    def switch(self, grey: bool) -> None:
        if self.grey is not None and grey != self.grey:
            known, self.other = self.other or UsualView(), UsualView(self.detail, self.landmarks)
            self.detail, self.landmarks = known.detail, known.landmarks
        self.grey = grey

    def forget(self) -> None:
        self.landmarks = self.other = None
        self.detail[:] = 0

    def saved(self, masks: Sequence[Sequence[float]]) -> dict[str, Any] | None:
        if self.landmarks is None and self.has_colour is None:
            return None
        return {
            "masks": list(map(list, masks)),
            "detail": self.detail.tolist(),
            "landmarks": None if self.landmarks is None else self.landmarks.astype(float).round(4).tolist(),
            "grey": self.grey,
            "other": self.other.saved(masks) if self.other else None,
            "has_colour": self.has_colour,
        }

    @classmethod
    def restored(cls, saved: dict[str, Any] | None, masks: Sequence[Sequence[float]]) -> Self:
        if not saved:
            return cls()
        if saved["masks"] != list(map(list, masks)):
            return cls(has_colour=saved.get("has_colour"))
        return cls(
            np.array(saved["detail"], np.float32),
            None if saved["landmarks"] is None else np.array(saved["landmarks"], np.float32),
            saved.get("grey"),
            cls.restored(saved["other"], masks) if saved.get("other") else None,
            saved.get("has_colour"),
        )


def summarise(samples: Sequence[Sample], damaged: float) -> ViewMeasures:
    rows = np.array([(s.brightness, s.contrast, s.obscured, s.change) for s in samples])
    brightness, contrast, obscured, change = rows.mean(0).round(3).tolist()
    shift = round(max(sample.shift for sample in samples), 3)
    return ViewMeasures(
        brightness=brightness,
        contrast=contrast,
        obscured=obscured,
        change=change,
        shift=shift,
        damaged=round(damaged, 3),
    )


class ViewMonitor:
    """The top and bottom tenth are left out, because clocks and titles are burnt in there."""

    def __init__(self, free: Pixels, textured: bool, usual: UsualView) -> None:
        """In a `textured` scene, low contrast alone means murk. A tank's plain walls have none to begin with."""
        self._murky_contrast = _MURKY_CONTRAST * textured
        self._rows = slice(len(free) // 10, len(free) - len(free) // 10)
        self._free = cv2.erode(self._thumbnail(free), np.ones((3, 3), np.uint8)) >= 255
        if self._free.mean() < 0.02:
            self._free[:] = True
        self._latest: Sample | None = None
        self._previous: Pixels | None = None
        self._usual = usual
        self._new_landmarks: Floats | None = None
        self._suspects: dict[View, list[Sample]] = {"frozen": [], "fouled": [], "moved": []}
        self._was_quiet, self._grains, self._alive_s = False, 0, 0.0
        self._proving_grains = 2 if textured else 1  # A tank of still fish must not pass for a frozen camera.
        self._settled_s = 0.0
        self._handled = self._set_down = False

    def begin(self, handled: bool, grey: bool) -> None:
        """From the next frame the camera is, or is no longer, being handled, or has changed its mode."""
        self._set_down = self._handled and not handled
        self._handled = handled
        self._usual.switch(grey)
        self._latest = self._previous = self._new_landmarks = None
        for run in self._suspects.values():
            run.clear()

    def sample(self, frame: Frame, scenery: Pixels, night: bool = False) -> Sample | None:
        """A new sample if one is due. It may later be relabelled, for up to `PERSISTS_S`."""
        if self._latest and frame.time_s - self._latest.time_s < _SAMPLE_S - 1e-6:
            return None
        grey, thumbnail = frame.picture.y[self._rows], self._thumbnail(frame.picture.y) - 16
        values = np.sort(thumbnail[self._free])
        level = max(float(values.mean()), 0.0)
        edges, detail = self._edges_and_detail(thumbnail)
        shift = self._shift_on_setting_down(scenery) if self._set_down else None
        detailed = self._usual.detail > max(0.3 * self._usual.detail.mean(), 0.004)
        kept = (
            np.sort(detail[detailed] / self._usual.detail[detailed])
            if detailed.sum() >= _FEWEST_DETAILED
            else np.ones(1)
        )
        change = cv2.norm(grey, self._previous, cv2.NORM_L1) / grey.size if self._previous is not None else 0.0
        contrast, obscured = float(detail.mean() / self._free.mean()), float((kept < 0.35).mean())
        sample = Sample(frame.time_s, "clear", True, level / 219, contrast, obscured, change)

        if self._handled:
            sample.state, sample.sees, sample.obscured = "handled", False, 0.0
        else:
            self._judge(sample, values, kept, edges, grey)
        if sample.sees and not any(self._suspects.values()):
            self._learn(sample, scenery, edges)
        if sample.new_scene:
            self._settled_s = sample.time_s + _SETTLING_S
        if sample.sees and night:
            sample.state = "night"
        if shift is not None:
            sample.state, sample.shift = "moved", shift
        self._latest, self._previous = sample, grey
        return sample

    def _judge(self, sample: Sample, values: Floats, kept: Floats, edges: Floats, grey: Pixels) -> None:
        """`values` are the thumbnail's levels, and `kept` the cells' shares of their usual detail, both in order."""
        contrast, obscured = sample.contrast, sample.obscured
        darkest, brightest = values[len(values) // 100], values[-1 - len(values) // 100]
        if brightest < _DARK_LEVELS:
            sample.state, sample.sees = "dark", False
        elif brightest - darkest < _BLANK_LEVELS:
            sample.state, sample.sees = "fouled", False
        elif kept[len(kept) // 2] < 0.5 or contrast < self._murky_contrast:
            sample.state, sample.sees = "murky", bool(kept[len(kept) // 2] > 0.15 or kept[-1 - len(kept) // 10] > 0.35)
        lit = sample.sees
        moved = self._has_moved(sample, edges, lit and kept[len(kept) // 2] > 0.25 and contrast > 0.004)
        # Murk takes detail from everywhere; fouling leaves some of the view sharp.
        self._suspect("fouled", sample, lit and not moved and obscured >= 0.4 and kept[-1 - len(kept) // 5] > 0.7)
        self._suspect("frozen", sample, lit and self._is_still(grey, sample.change, sample.time_s))

    def _shift_on_setting_down(self, scenery: Pixels) -> float | None:
        """How far the camera is from where it was before it was handled, or None if it is back there."""
        self._set_down = False
        edges, _ = self._edges_and_detail(self._thumbnail(scenery) - 16)
        if self._usual.landmarks is None or _likeness(edges, self._usual.landmarks) >= _SAME_PLACE:
            return None
        return self._leave_landmarks(edges)

    def _leave_landmarks(self, edges: Floats) -> float:
        """Forget the usual view, and say how far the new one is from it, in widths of the picture."""
        assert self._usual.landmarks is not None
        shift = math.hypot(*cv2.phaseCorrelate(self._usual.landmarks, edges)[0]) / _THUMBNAIL[0]
        self._usual.forget()
        return shift

    def _thumbnail(self, grey: Pixels) -> Floats:
        larger = cv2.resize(grey[self._rows], (_THUMBNAIL[0] * 4, _THUMBNAIL[1] * 4))
        return cv2.resize(larger, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)

    def _edges_and_detail(self, thumbnail: Floats) -> tuple[Floats, Floats]:
        edges = (thumbnail - cv2.blur(thumbnail, (3, 3))) * self._free / max(float(thumbnail[self._free].mean()), 10)
        return edges, cv2.resize(np.abs(edges), _CELLS, interpolation=cv2.INTER_AREA)

    def _learn(self, sample: Sample, scenery: Pixels, edges: Floats) -> None:
        """The usual detail rises in a minute and falls in days, so that slow fouling is still noticed.

        It is the scenery's, or else open water would seem obscured whenever its fish had left.
        """
        thumbnail, latest = self._thumbnail(scenery) - 16, self._latest
        (landmarks, detail), level = self._edges_and_detail(thumbnail), float(thumbnail[self._free].mean())
        detail *= detail * level > _NOISE_LEVELS  # At dusk, plain water is all grain.
        in_place = _remain(landmarks, edges) > 0.5 and 0.5 < level / max(219 * sample.brightness, 1) < 2
        if latest and not latest.sees and not latest.new_scene:
            sample.new_scene = not in_place or _likeness(landmarks, edges) < 0.3
        if sample.new_scene or not in_place or sample.time_s < self._settled_s:
            return
        self._usual.landmarks, elapsed_s = landmarks, sample.time_s - latest.time_s if latest else 0
        if not self._usual.detail.any():
            self._usual.detail[:] = detail
        rate = np.where(detail > self._usual.detail, 0.01, min(elapsed_s, 1) / _MEMORY_S)
        self._usual.detail += rate * (detail - self._usual.detail)

    def _is_still(self, grey: Pixels, change: float, time_s: float) -> bool:
        """Not even sensor noise.

        An encoder may drop faint noise from all but its key frames. So fresh grain between still samples shows a live
        sensor for a while, though the first could be a frozen picture encoded anew.
        """
        if self._previous is None:
            return False
        largest = cv2.norm(grey, self._previous, cv2.NORM_INF) if change < _GRAIN_LEVELS[1] else 255
        was_quiet, self._was_quiet = self._was_quiet, change < _GRAIN_LEVELS[0] and largest < 30
        if largest >= 30:
            self._grains = 0
        elif was_quiet and not self._was_quiet:
            self._grains += 1
            if self._grains >= self._proving_grains:
                self._alive_s = time_s + _KEY_FRAME_S
        return (
            largest < 30 and (change < _STILL_LEVELS or (was_quiet and not self._was_quiet)) and time_s > self._alive_s
        )

    def _has_moved(self, sample: Sample, edges: Floats, comparable: bool) -> bool:
        """The edges no longer match the landmarks, but do match each other, as those of sway or a shoal would not."""
        if self._usual.landmarks is None:
            self._suspects["moved"].clear()
            return False
        # Fish that come to rest in a plain tank add edges, but take none away.
        differs = (
            comparable
            and _remain(self._usual.landmarks, edges) < 0.35
            and _likeness(edges, self._usual.landmarks) < 0.35
        )
        if differs and (self._new_landmarks is None or _likeness(edges, self._new_landmarks) < 0.7):
            self._new_landmarks = edges
            self._suspects["moved"].clear()
        if self._suspect("moved", sample, differs):
            sample.shift, sample.new_scene = self._leave_landmarks(edges), True
        elif not differs:
            self._new_landmarks = None
        return differs and len(self._suspects["moved"]) > 1 and sample.obscured < 0.4

    def _suspect(self, state: View, sample: Sample, applies: bool) -> bool:
        """Note whether a state applies now, and once it has lasted, relabel its samples and say so."""
        run = self._suspects[state]
        if not applies:
            run.clear()
            return False
        run.append(sample)
        if sample.time_s - run[0].time_s < PERSISTS_S - _SAMPLE_S or len(run) < 3:
            return False
        for earlier in run:
            earlier.state, earlier.sees = state, False
        del run[2:]
        return True


def _remain(landmarks: Floats, edges: Floats) -> float:
    """How much of the landmarks is still to be seen, whatever else is."""
    return float(np.vdot(landmarks, edges) / (np.vdot(landmarks, landmarks) + 1e-12))


def _likeness(a: Floats, b: Floats) -> float:
    return float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-12))
