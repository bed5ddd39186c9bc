"""A camera's night mode, in which it films in grey by infrared light."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import astral.sun
import cv2
import numpy as np

from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.tank_settings import within
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.view.beats import Beat
from shoalwatch_agent.view.usual import UsualView

_GRID = (24, 16)
_NEUTRAL = 128
_TINT_LEVELS = 3  # From neutral. Encoders leave this much in a grey picture.

# Shares of tinted places. In between, it may be a few goldfish in a white tank.
_GREY_SHARE = 0.03
_COLOUR_SHARE = 0.25

# A dim or very murky picture has no colour in either mode.
_LIT_LEVELS = 16 + 35
_BLANK_LEVELS = 24

# The sun's height. Under water, night mode can last well past sunrise.
_DUSK_DEGREES = 0.0
_DAY_DEGREES = 20.0


def is_grey(picture: Picture) -> bool | None:
    """None if the picture does not tell. Its top and bottom, where clocks are burnt in, are left out."""
    grey, u, v = (cv2.resize(plane[len(plane) // 10 : -len(plane) // 10], _GRID) for plane in picture)
    tints = np.abs(np.array([u, v], np.int16) - _NEUTRAL).max(0)
    tinted_share = float(np.mean(tints > _TINT_LEVELS))
    if tinted_share >= _COLOUR_SHARE:
        return False
    darkest, brightest, _, _ = cv2.minMaxLoc(grey)
    would_show_colour = brightest > _LIT_LEVELS and brightest - darkest > _BLANK_LEVELS
    if would_show_colour and tinted_share <= _GREY_SHARE:
        return True
    return None


class NightWatch:
    """Grey pictures are night mode, unless the camera is monochrome.

    Until it has shown colour, only the clock can tell: a camera that sees in unlit hours must have a light of its own.
    """

    def __init__(self, camera: CameraSettings, site: Site, usual: UsualView, video: VideoFile | None) -> None:
        """A `video` that begins in grey is looked through for colour, in case it ends by day."""
        self._camera = camera
        self._site = site
        self._usual = usual
        self._unseen = video

    def marked(self, beats: Iterable[Beat]) -> Iterator[Beat]:
        """The same frames, in beats that say whether they are grey. One is cut in two where the mode changes."""
        grey = False
        for beat in beats:
            frames = beat.frames
            ends_grey = is_grey(frames[-1].picture)
            if ends_grey is False:
                self._usual.has_colour = True
            if ends_grey is not None and ends_grey != grey:
                first = next(index for index, frame in enumerate(frames) if is_grey(frame.picture) == ends_grey)
                if first:
                    yield replace(beat, frames=frames[:first], grey=grey)
                frames = frames[first:]
                grey = ends_grey
            yield replace(beat, frames=frames, grey=grey)

    def grey_means_night(self, start: StartTime, time_s: float) -> bool:
        if self._unseen and self._usual.has_colour is None:
            if _ends_in_colour(self._unseen):
                self._usual.has_colour = True
            self._unseen = None
        if self._usual.has_colour:
            return True
        lit = _is_lit(self._camera, self._site, start, time_s)
        if lit:
            self._usual.has_colour = False
        return lit is False and self._usual.has_colour is None


def _ends_in_colour(video: VideoFile) -> bool:
    last = video.last_glance()
    return last is not None and is_grey(last) is False


def _is_lit(camera: CameraSettings, site: Site, start: StartTime, time_s: float) -> bool | None:
    """Whether the lamps are on or the sun is well up, or None if the settings and the clock do not tell."""
    if start.in_doubt or camera.always_lit:
        return None
    if camera.lit_hours:
        return within(camera.lit_hours, start.local(time_s).time()) if start.local_zone else None
    if camera.traits.is_sunlit and site.latitude is not None and site.longitude is not None:
        degrees = astral.sun.elevation(astral.Observer(site.latitude, site.longitude), start.after(time_s))
        return None if _DUSK_DEGREES < degrees < _DAY_DEGREES else degrees > 0
    return None
