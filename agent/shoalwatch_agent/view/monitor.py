"""The state of the view, judged twice a second from a thumbnail.

A typhoon, a fouled lens and a hung camera all look like a fall in fish numbers unless they are measured.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.view.samples import PERSISTS_S, Relabelling, Sample
from shoalwatch_agent.view.stillness import Stillness
from shoalwatch_agent.view.usual import CELLS, UsualView
from shoalwatch_sync.records import View

_SAMPLE_S = 0.5
_FEWEST_SAMPLES = 3  # For a state to have lasted.
_THUMBNAIL = (64, 40)
_LEAST_FREE_SHARE = 0.02  # With less than this unmasked, the masks are passed over.

# Grey levels of video.
_BLACK = 16
_BLACK_TO_WHITE = 219
_DARK_LEVELS = 22
_BLANK_LEVELS = 5
_NOISE_LEVELS = 0.5
_DIMMEST_LEVEL = 10  # Edges are shares of the mean level, or of this if that is less.

# Detail is the mean strength of edges.
_MURKY_CONTRAST = 0.012
_LEAST_DETAIL = 0.004
_DETAILED_SHARE = 0.3  # Of the usual view's mean. A cell with less says nothing.
_FEWEST_DETAILED = 12  # Cells. In a plain tank, the few that there are may be resting fish.

# Shares of a cell's usual detail.
_KEPT_WHEN_SHARP = 0.7
_KEPT_WHEN_MURKY = 0.5
_KEPT_WHEN_OBSCURED = 0.35
_KEPT_WHEN_COMPARABLE = 0.25
_KEPT_WHEN_BLIND = 0.15
_FOULED_SHARE = 0.4  # Of the cells, obscured.

# How well two sets of edges agree, from 0 to 1.
_SAME_PLACE = 0.7
_IN_PLACE = 0.5
_OTHER_PLACE = 0.35
_OTHER_SCENE = 0.3

_SETTLING_S = 10.0  # A new scenery holds fish until it has had time to lose them.
_RISING_RATE = 0.01
_MEMORY_S = 3 * 86400.0


class Judgement(NamedTuple):
    sample: Sample
    relabellings: list[Relabelling]
    """Of earlier samples, in the order in which they apply."""


class _Look(NamedTuple):
    """What one thumbnail shows."""

    levels: Floats
    """From darkest to brightest."""
    edges: Floats
    contrast: float
    kept: Floats
    """Each detailed cell's share of its usual detail, from least to most."""

    @property
    def median_kept(self) -> float:
        return float(self.kept[len(self.kept) // 2])

    def kept_by_sharpest(self, one_in: int) -> float:
        """What the sharpest cell in every `one_in` has kept at least."""
        return float(self.kept[-1 - len(self.kept) // one_in])


class ViewMonitor:
    """The top and bottom tenth are left out, because clocks and titles are burnt in there."""

    def __init__(self, free: Pixels, textured: bool, usual: UsualView) -> None:
        """In a `textured` scene, low contrast alone means murk. A tank's plain walls have none to begin with."""
        self._murky_contrast = _MURKY_CONTRAST if textured else 0.0
        self._rows = slice(len(free) // 10, len(free) - len(free) // 10)
        self._free = cv2.erode(self._thumbnail(free), np.ones((3, 3), np.uint8)) >= 255
        if self._free.mean() < _LEAST_FREE_SHARE:
            self._free[:] = True
        self._usual = usual
        self._stillness = Stillness(proving_grains=2 if textured else 1)  # A tank of still fish is not frozen.
        self._latest: Sample | None = None
        self._previous: Pixels | None = None
        self._new_landmarks: Floats | None = None
        self._suspected_s: dict[View, list[float]] = {"frozen": [], "fouled": [], "moved": []}
        """For each state that must last, the times of the samples that have lately seemed to be in it."""
        self._settled_s = 0.0
        self._is_handled = False
        self._was_set_down = False

    def begin(self, handled: bool, grey: bool) -> None:
        """From the next frame the camera is, or is no longer, being handled, or has changed its mode."""
        self._was_set_down = self._is_handled and not handled
        self._is_handled = handled
        self._usual.switch(grey)
        self._latest = None
        self._previous = None
        self._new_landmarks = None
        for times_s in self._suspected_s.values():
            times_s.clear()

    def judge(self, frame: Frame, scenery: Pixels, night: bool = False) -> Judgement | None:
        """None unless a sample is due."""
        if self._latest and frame.time_s - self._latest.time_s < _SAMPLE_S - 1e-6:
            return None
        shift = self._shift_on_setting_down(scenery) if self._was_set_down else None
        grey = frame.picture.y[self._rows]
        look = self._look_at(frame.picture.y)
        sample = Sample(
            time_s=frame.time_s,
            state="clear",
            sees=True,
            brightness=max(float(look.levels.mean()), 0.0) / _BLACK_TO_WHITE,
            contrast=look.contrast,
            obscured=float((look.kept < _KEPT_WHEN_OBSCURED).mean()),
            change=0.0 if self._previous is None else cv2.norm(grey, self._previous, cv2.NORM_L1) / grey.size,
        )
        relabellings: list[Relabelling] = []
        if self._is_handled:
            sample = replace(sample.blinded("handled"), obscured=0.0)
        else:
            sample, relabellings = self._with_lasting_states(self._with_state_of_light(sample, look), look, grey)
        if sample.sees and not any(self._suspected_s.values()):
            sample = self._compared_with_scenery(sample, scenery, look.edges)
        if sample.new_scene:
            self._settled_s = sample.time_s + _SETTLING_S
        if sample.sees and night:
            sample = replace(sample, state="night")
        if shift is not None:
            sample = replace(sample, state="moved", shift=shift)
        self._latest = sample
        self._previous = grey
        return Judgement(sample, relabellings)

    def _look_at(self, grey: Pixels) -> _Look:
        thumbnail = self._thumbnail(grey) - _BLACK
        edges, detail = self._edges_and_detail(thumbnail)
        usual = self._usual.detail
        detailed = usual > max(_DETAILED_SHARE * usual.mean(), _LEAST_DETAIL)
        kept = np.sort(detail[detailed] / usual[detailed]) if detailed.sum() >= _FEWEST_DETAILED else np.ones(1)
        return _Look(np.sort(thumbnail[self._free]), edges, float(detail.mean() / self._free.mean()), kept)

    def _with_state_of_light(self, sample: Sample, look: _Look) -> Sample:
        """The states that one picture shows."""
        outliers = len(look.levels) // 100
        darkest = look.levels[outliers]
        brightest = look.levels[-1 - outliers]
        if brightest < _DARK_LEVELS:
            return sample.blinded("dark")
        if brightest - darkest < _BLANK_LEVELS:
            return sample.blinded("fouled")
        if look.median_kept < _KEPT_WHEN_MURKY or look.contrast < self._murky_contrast:
            sees = look.median_kept > _KEPT_WHEN_BLIND or look.kept_by_sharpest(one_in=10) > _KEPT_WHEN_OBSCURED
            return replace(sample, state="murky", sees=sees)
        return sample

    def _with_lasting_states(self, sample: Sample, look: _Look, grey: Pixels) -> Judgement:
        """The states that count only once they have lasted."""
        is_lit = sample.sees
        is_comparable = is_lit and look.median_kept > _KEPT_WHEN_COMPARABLE and look.contrast > _LEAST_DETAIL
        seems_moved = is_comparable and self._is_elsewhere(look.edges)
        self._note_new_landmarks(look.edges if seems_moved else None)
        moved = self._suspect("moved", sample.time_s, seems_moved)
        if moved:
            sample = replace(sample, shift=self._leave_landmarks(look.edges), new_scene=True)

        # Murk takes detail from everywhere; fouling leaves some of the view sharp.
        is_obscured = sample.obscured >= _FOULED_SHARE
        seems_fouled = is_lit and is_obscured and look.kept_by_sharpest(one_in=5) > _KEPT_WHEN_SHARP
        fouled = self._suspect("fouled", sample.time_s, seems_fouled)

        seems_frozen = False
        if is_lit and self._previous is not None:
            seems_frozen = self._stillness.is_frozen(grey, self._previous, sample.change, sample.time_s)
        frozen = self._suspect("frozen", sample.time_s, seems_frozen)

        relabellings = [relabelling for relabelling in (moved, fouled, frozen) if relabelling]
        for relabelling in relabellings:
            sample = relabelling.applied_to(sample)
        return Judgement(sample, relabellings)

    def _suspect(self, state: View, time_s: float, applies: bool) -> Relabelling | None:
        """Note whether a state applies now. Once it has lasted, say which samples were in it."""
        times_s = self._suspected_s[state]
        if not applies:
            times_s.clear()
            return None
        times_s.append(time_s)
        if time_s - times_s[0] < PERSISTS_S - _SAMPLE_S or len(times_s) < _FEWEST_SAMPLES:
            return None
        relabelling = Relabelling(frozenset(times_s), state)
        del times_s[_FEWEST_SAMPLES - 1 :]  # Enough for the next sample to show that it still lasts.
        return relabelling

    def _is_elsewhere(self, edges: Floats) -> bool:
        """Fish that come to rest in a plain tank add edges, but take none away."""
        landmarks = self._usual.landmarks
        if landmarks is None:
            return False
        return _remain(landmarks, edges) < _OTHER_PLACE and _likeness(edges, landmarks) < _OTHER_PLACE

    def _note_new_landmarks(self, edges: Floats | None) -> None:
        """After a move, the new edges match each other, as those of sway or a shoal would not."""
        if edges is None:
            self._new_landmarks = None
        elif self._new_landmarks is None or _likeness(edges, self._new_landmarks) < _SAME_PLACE:
            self._new_landmarks = edges
            self._suspected_s["moved"].clear()

    def _shift_on_setting_down(self, scenery: Pixels) -> float | None:
        """How far the camera is from where it was before it was handled, or None if it is back there."""
        self._was_set_down = False
        edges, _ = self._edges_and_detail(self._thumbnail(scenery) - _BLACK)
        if self._usual.landmarks is None or _likeness(edges, self._usual.landmarks) >= _SAME_PLACE:
            return None
        return self._leave_landmarks(edges)

    def _leave_landmarks(self, edges: Floats) -> float:
        """Forget the usual view, and say how far the new one is from it, in widths of the picture."""
        assert self._usual.landmarks is not None
        offset, _ = cv2.phaseCorrelate(self._usual.landmarks, edges)
        self._usual.forget()
        return math.hypot(*offset) / _THUMBNAIL[0]

    def _compared_with_scenery(self, sample: Sample, scenery: Pixels, edges: Floats) -> Sample:
        """A camera that sees again may show a new scene. If it does not, the usual view is learned from the scenery.

        It is the scenery's, or else open water would seem obscured whenever its fish had left.
        """
        thumbnail = self._thumbnail(scenery) - _BLACK
        landmarks, detail = self._edges_and_detail(thumbnail)
        level = float(thumbnail[self._free].mean())
        is_lit_alike = 0.5 < level / max(_BLACK_TO_WHITE * sample.brightness, 1) < 2
        is_in_place = _remain(landmarks, edges) > _IN_PLACE and is_lit_alike
        latest = self._latest
        sees_again = latest is not None and not latest.sees and not latest.new_scene
        if sees_again and (not is_in_place or _likeness(landmarks, edges) < _OTHER_SCENE):
            return replace(sample, new_scene=True)
        if is_in_place and sample.time_s >= self._settled_s:
            detail[detail * level <= _NOISE_LEVELS] = 0  # At dusk, plain water is all grain.
            self._learn(landmarks, detail, elapsed_s=sample.time_s - latest.time_s if latest else 0)
        return sample

    def _learn(self, landmarks: Floats, detail: Floats, elapsed_s: float) -> None:
        """The usual detail rises in a minute and falls in days, so that slow fouling is still noticed."""
        usual = self._usual
        usual.landmarks = landmarks
        if not usual.detail.any():
            usual.detail[:] = detail
        rate = np.where(detail > usual.detail, _RISING_RATE, min(elapsed_s, 1) / _MEMORY_S)
        usual.detail += rate * (detail - usual.detail)

    def _thumbnail(self, grey: Pixels) -> Floats:
        width, height = _THUMBNAIL
        larger = cv2.resize(grey[self._rows], (4 * width, 4 * height))
        return cv2.resize(larger, _THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)

    def _edges_and_detail(self, thumbnail: Floats) -> tuple[Floats, Floats]:
        level = max(float(thumbnail[self._free].mean()), _DIMMEST_LEVEL)
        edges = (thumbnail - cv2.blur(thumbnail, (3, 3))) * self._free / level
        return edges, cv2.resize(np.abs(edges), CELLS, interpolation=cv2.INTER_AREA)


def _remain(landmarks: Floats, edges: Floats) -> float:
    """How much of the landmarks is still to be seen, whatever else is."""
    return float(np.vdot(landmarks, edges) / (np.vdot(landmarks, landmarks) + 1e-12))


def _likeness(a: Floats, b: Floats) -> float:
    return float(np.vdot(a, b) / (np.sqrt(np.vdot(a, a) * np.vdot(b, b)) + 1e-12))
