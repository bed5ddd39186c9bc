"""The video again, with each fish's box, track and name drawn on it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.summaries.clips import BOX, FRAME, TRACK, ClipBoxes
from shoalwatch_agent.video.decoding import quarter_turns, upright_bgr
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.records import Clip, Window

Colour = tuple[int, int, int]
"""Blue, green and red."""
WHITE = (255, 255, 255)
NARROWEST = 640
"""A smaller picture is enlarged until its longer side has this many pixels."""

_WIDEST = 1280
_BLACK = (0, 0, 0)
_COLOURS = [(0, 159, 230), (233, 180, 86), (66, 228, 240), (167, 121, 204), WHITE, (0, 94, 213)]
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.45
_PADDING = 2
_SNOUT_RADIUS = 5
_KEYPOINT_RADIUS = 2
_NUMBER_OFFSET = (7, -7)  # From the snout.


class Overlay:
    """Names are known only when a clip ends, so this decodes the file a second time, one clip behind the analysis."""

    def __init__(self, video: VideoFile, path: Path) -> None:
        self._frames = enumerate(video.decoded(), 1)
        self._first_s = video.saved.from_s if video.saved else 0
        self._writer = VideoWriter(path, video.rate)
        self._pixel_aspect = video.pixel_aspect

    def draw(self, result: ClipBoxes) -> None:
        clip = result.clip
        names = {seen.track: f" {seen.species}" for seen in clip.sightings if seen.sure}
        for number, time_s, frame in islice(self._frames_from(clip.first_frame), clip.frames_analysed):
            image, scales = self._resized(frame)
            here = rows_of_frames(result.rows, number, number)
            behaviours = _behaviours_in(clip, number)
            for row, keypoints in zip(result.rows[here], result.keypoints[here], strict=True):
                track = int(row[TRACK])
                if len(keypoints) and np.isfinite(keypoints).all():
                    _draw_body(image, keypoints.reshape(-1, 3)[:, :2] * scales, track)
                else:
                    label = str(track) + names.get(track, "") + behaviours.get(track, "")
                    _draw_box(image, row[BOX][RECTANGLE] * np.tile(scales, 2), label, colour_of(track))
            draw_status(image, _status(clip, time_s, len(result.rows[here])))
            self._writer.write(image, time_s - self._first_s)

    def close(self) -> None:
        self._writer.close()

    def _frames_from(self, first: int) -> Iterator[tuple[int, float, av.VideoFrame]]:
        for number, (time_s, frame, _) in self._frames:
            if number >= first:
                yield number, time_s, frame

    def _resized(self, frame: av.VideoFrame) -> tuple[Pixels, Floats]:
        """The picture to draw on, with square pixels, and the factors by which x and y were scaled."""
        image = upright_bgr(frame)
        stretch = (1, self._pixel_aspect) if quarter_turns(frame) % 2 else (self._pixel_aspect, 1)
        scales = np.multiply(stretch, scale_to_show(image, _WIDEST))
        return cv2.resize(image, None, fx=scales[0], fy=scales[1]), scales


def scale_to_show(image: Pixels, widest: int) -> float:
    longer_side: int = max(image.shape[:2])
    return min(max(longer_side, NARROWEST), widest) / longer_side


def rows_of_frames(rows: Floats, first: int, last: int) -> slice:
    """Among a clip's rows, which are in order of frame."""
    frames = rows[:, FRAME]
    return slice(frames.searchsorted(first), frames.searchsorted(last, "right"))


def _behaviours_in(clip: Clip, frame: int) -> dict[int, str]:
    """What to add to the label of each track that has an event in that frame."""
    if not clip.behaviour:
        return {}
    events = [event for event in clip.behaviour.events if event.frames[0] <= frame <= event.frames[1]]
    return {event.track: f" {clip.behaviour.name}" for event in events}


def _status(clip: Clip, time_s: float, count: int) -> str:
    window = clip.windows[min(int(time_s - clip.offset_s) // WINDOW_S, len(clip.windows) - 1)]
    parts = [f"{time_s:.1f} s", fish_in_words(count, window), window.view]
    if clip.simulated:
        parts.append("simulated")
    return "   ".join(parts)


def _draw_box(image: Pixels, box: Floats, label: str, colour: Colour) -> None:
    left, top, width, height = box.round().astype(int).tolist()
    cv2.rectangle(image, (left, top, width, height), colour, thickness=2)
    draw_label(image, label, left, top - _PADDING, colour)


def _draw_body(image: Pixels, points: Floats, track: int) -> None:
    """The keypoints, joined, with a larger dot and the track's number at the snout."""
    colour = colour_of(track)
    pixels = points.round().astype(np.int32)
    cv2.polylines(image, [pixels], isClosed=False, color=colour, lineType=cv2.LINE_AA)
    snout, *others = pixels.tolist()
    cv2.circle(image, snout, _SNOUT_RADIUS, colour, cv2.FILLED, cv2.LINE_AA)
    for point in others:
        cv2.circle(image, point, _KEYPOINT_RADIUS, colour, cv2.FILLED, cv2.LINE_AA)
    corner = np.add(snout, _NUMBER_OFFSET).tolist()
    cv2.putText(image, str(track), corner, _FONT, _FONT_SCALE, colour, lineType=cv2.LINE_AA)


def fish_in_words(count: int, window: Window) -> str:
    if not window.observed_s:
        return "not counted"
    return f"at least {count} fish" if window.lower_bound else f"{count} fish"


def colour_of(track: int) -> Colour:
    return _COLOURS[track % len(_COLOURS)]


def draw_status(image: Pixels, text: str) -> None:
    draw_label(image, text, left=0, bottom=len(image), colour=WHITE)


def draw_label(image: Pixels, text: str, left: int, bottom: int, colour: Colour) -> None:
    """Black text on a patch of colour, moved as far as it must be to lie within the picture."""
    (text_width, text_height), descent = cv2.getTextSize(text, _FONT, _FONT_SCALE, thickness=1)
    width = text_width + 2 * _PADDING
    height = text_height + descent + _PADDING
    left = max(min(left, image.shape[1] - width), 0)
    bottom = max(bottom, height)
    cv2.rectangle(image, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + _PADDING, bottom - descent), _FONT, _FONT_SCALE, _BLACK, lineType=cv2.LINE_AA)
