"""Cutting a video wherever its scenery must be learned afresh, and mending its frames in between."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, pairwise
from typing import NamedTuple, TypeVar

from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_agent.view.beats import Beat, in_beats
from shoalwatch_agent.view.flicker import Deflicker
from shoalwatch_agent.view.handling import mark_handling
from shoalwatch_agent.view.night import NightWatch
from shoalwatch_agent.view.relief import ReliefMaker
from shoalwatch_agent.view.sway import Steadier, WayBack

Item = TypeVar("Item")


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
    beats = in_beats(map(masks.paint, frames), ReliefMaker(masks.free))
    marked_beats = mark_handling(night.marked(beats))
    for (handled, grey), group in groupby(marked_beats, lambda marked: (marked.handled, marked.beat.grey)):
        beats_of_take = (marked.beat for marked in group)
        later: Iterator[Frame]
        if handled:
            later = chain.from_iterable(beat.frames for beat in beats_of_take)
            opening = [next(later)]
        else:
            later = _corrected(beats_of_take, masks, way_back)
            opening = read_opening(later)
        yield opening[0], Take(handled, grey, opening)
        later = _then(opening[1:], later)
        del opening  # So that its frames are freed once they have been played.
        for frame in later:
            yield frame, None


def _corrected(beats: Iterator[Beat], masks: Masks, way_back: WayBack | None) -> Iterator[Frame]:
    """Without sway and flicker. Each is first looked for in the opening, so that it is taken out of that too."""
    opening = _opening_beats(beats)
    beats = _then(opening, beats)
    runs: Iterator[list[Frame]]
    if way_back:
        steadier = Steadier(opening, masks, way_back)
        runs = map(steadier.steadied, beats)
    else:
        runs = (beat.frames for beat in beats)
    opening_runs = [next(runs) for _ in opening]
    deflicker = Deflicker(opening_runs)
    return chain.from_iterable(map(deflicker.evened, _then(opening_runs, runs)))


def _then(first: list[Item], rest: Iterator[Item]) -> Iterator[Item]:
    """A chain keeps its arguments to the end, but an iterator lets go of its list once it is spent."""
    return chain(iter(first), rest)


def _opening_beats(beats: Iterator[Beat]) -> list[Beat]:
    """As many as `read_opening` takes frames from."""
    opening: list[Beat] = []

    def frames() -> Iterator[Frame]:
        for beat in beats:
            opening.append(beat)
            yield from beat.frames

    read_opening(frames())
    return opening
