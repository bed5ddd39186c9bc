"""Cutting a video wherever its scenery must be learned afresh, and mending its frames in between."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_agent.view.alignment import Surveyor
from shoalwatch_agent.view.beats import Beat, in_beats
from shoalwatch_agent.view.flicker import Deflicker
from shoalwatch_agent.view.handling import mark_handling
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.sway import Steadier, WayBack


class Take(NamedTuple):
    """A stretch in which the camera keeps to one mode, and is either handled or left alone."""

    handled: bool
    grey: bool
    opening: Sequence[Frame]
    """Its first seconds, read ahead, to learn the scenery from. A handled camera has none, and gets one frame."""


class Step(NamedTuple):
    """A frame, with what is known of the next."""

    frame: Frame
    take: Take | None
    """The one that begins with this frame, if one does."""
    next_s: float
    """The time of the next frame, or infinite for the last."""
    skipped: int
    """How many frames after this one were dropped to keep up."""


def in_steps(frames: Iterable[tuple[Frame, Take | None]]) -> Iterator[Step]:
    for this, following in pairwise(chain(frames, [None])):
        assert this
        frame, take = this
        if following:
            next_frame, _ = following
            yield Step(frame, take, next_frame.time_s, skipped=next_frame.number - frame.number - 1)
        else:
            yield Step(frame, take, math.inf, skipped=0)


def mended(
    frames: Iterable[Frame], masks: Masks, night: NightWatch, way_back: WayBack | None
) -> Iterator[tuple[Frame, Take | None]]:
    """Every frame, masked, and the take that begins with it, if one does. Without a `way_back`, sway is left in."""
    beats = mark_handling(night.marked(in_beats(map(masks.paint, frames), Surveyor(masks.free))))
    for (handled, grey), group in groupby(beats, lambda beat: (beat.handled, beat.grey)):
        later: Iterator[Frame]
        if handled:
            later = chain.from_iterable(beat.frames for beat in group)
            opening = [next(later)]
        else:
            later = _corrected(group, masks, way_back)
            opening = read_opening(later)
        yield opening[0], Take(handled, grey, opening)
        later = chain(iter(opening[1:]), later)
        del opening  # So that its frames are freed once they have been played.
        for frame in later:
            yield frame, None


def _corrected(beats: Iterator[Beat], masks: Masks, way_back: WayBack | None) -> Iterator[Frame]:
    opening = _opening_beats(beats)
    beats = chain(iter(opening), beats)
    runs = map(Steadier(opening, masks, way_back).steadied, beats) if way_back else (beat.frames for beat in beats)
    first_runs = [next(runs) for _ in opening]
    return chain.from_iterable(map(Deflicker(first_runs).evened, chain(iter(first_runs), runs)))


def _opening_beats(beats: Iterator[Beat]) -> list[Beat]:
    opening: list[Beat] = []

    def frames() -> Iterator[Frame]:
        for beat in beats:
            opening.append(beat)
            yield from beat.frames

    read_opening(frames())
    return opening
