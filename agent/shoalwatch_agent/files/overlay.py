"""The video again, with each fish's box, track and name drawn on it."""

from itertools import dropwhile, islice
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import quarter_turns, upright_bgr
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.records import Window

_NARROWEST, _WIDEST = 640, 1280
_COLOURS = [(0, 159, 230), (233, 180, 86), (66, 228, 240), (167, 121, 204), (255, 255, 255), (0, 94, 213)]  # BGR


class Overlay:
    """Names are known only when a clip ends, so this decodes the file a second time, one clip behind the analysis."""

    def __init__(self, video: VideoFile, path: Path) -> None:
        self._frames, self._first_s = enumerate(video.decoded(), 1), video.saved.from_s if video.saved else 0
        self._writer = VideoWriter(path, video.rate)
        self._pixel_aspect = video.pixel_aspect

    def draw(self, result: ClipBoxes) -> None:
        clip, rows = result.clip, result.rows
        names = {
            seen.track: f"{seen.track} {seen.species}" if seen.sure else str(seen.track) for seen in clip.sightings
        }
        events = clip.behaviour.events if clip.behaviour else []
        own = dropwhile(lambda numbered: numbered[0] < clip.first_frame, self._frames)
        for number, (time_s, frame, _) in islice(own, clip.frames_analysed):
            image: Pixels = upright_bgr(frame)
            longer = max(image.shape[:2])
            scale = min(max(longer, _NARROWEST), _WIDEST) / longer
            stretch = (1, self._pixel_aspect) if quarter_turns(frame) % 2 else (self._pixel_aspect, 1)
            scales = np.multiply(stretch, scale)
            image = cv2.resize(image, None, fx=scales[0], fy=scales[1])
            here = slice(rows[:, 0].searchsorted(number), rows[:, 0].searchsorted(number, "right"))
            doing = {
                e.track: f" {clip.behaviour.name}"
                for e in events
                if clip.behaviour and e.frames[0] <= number <= e.frames[1]
            }
            for row, keypoints in zip(rows[here], result.keypoints[here], strict=True):
                track = int(row[2])
                colour = colour_of(track)
                if len(keypoints) and np.isfinite(keypoints).all():
                    _draw_body(image, keypoints.reshape(-1, 3)[:, :2] * scales, track, colour)
                else:
                    box = (row[3:7] * np.tile(scales, 2)).round().astype(int).tolist()
                    cv2.rectangle(image, box, colour, 2)
                    draw_label(image, names[track] + doing.get(track, ""), box[0], box[1] - 2, colour)
            window = clip.windows[min(int(time_s - clip.offset_s) // WINDOW_S, len(clip.windows) - 1)]
            count = fish_in_words(len(rows[here]), window)
            status = f"{time_s:.1f} s   {count}   {window.view}" + ("   simulated" if clip.simulated else "")
            draw_status(image, status)
            self._writer.write(image, time_s - self._first_s)

    def close(self) -> None:
        self._writer.close()


def _draw_body(image: Pixels, points: Floats, track: int, colour: tuple[int, int, int]) -> None:
    """The keypoints, joined, with a larger dot and the track's number at the snout."""
    pixels = points.round().astype(np.int32)
    cv2.polylines(image, [pixels], False, colour, 1, cv2.LINE_AA)
    for index, point in enumerate(pixels.tolist()):
        cv2.circle(image, point, 2 if index else 5, colour, cv2.FILLED, cv2.LINE_AA)
    cv2.putText(
        image, str(track), (pixels[0] + (7, -7)).tolist(), cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA
    )


def fish_in_words(count: int, window: Window) -> str:
    if not window.observed_s:
        return "not counted"
    return f"at least {count} fish" if window.lower_bound else f"{count} fish"


def colour_of(track: int) -> tuple[int, int, int]:
    return _COLOURS[track % len(_COLOURS)]


def draw_status(image: Pixels, text: str) -> None:
    draw_label(image, text, 0, len(image), (255, 255, 255))


def draw_label(image: Pixels, text: str, left: int, bottom: int, colour: tuple[int, int, int]) -> None:
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    left, bottom = max(min(left, image.shape[1] - width - 4), 0), max(bottom, height + descent + 2)
    cv2.rectangle(image, (left, bottom - height - descent - 2), (left + width + 4, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + 2, bottom - descent), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
