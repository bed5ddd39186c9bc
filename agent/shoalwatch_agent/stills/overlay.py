"""The pictures again, with each fish's box and name drawn on."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.files.footage import PICTURE_OVERLAY_SUFFIX
from shoalwatch_agent.files.overlay import NARROWEST, colour_of, draw_label, draw_status, fish_in_words, scale_to_show
from shoalwatch_agent.files.results import beside
from shoalwatch_agent.files.series import Series, Still
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.stills.pipeline import Analysed
from shoalwatch_agent.summaries.clips import BOX, TRACK
from shoalwatch_agent.video.finding import OVERLAY_SUFFIX
from shoalwatch_agent.video.jpegs import as_jpeg
from shoalwatch_agent.video.writer import VideoWriter
from shoalwatch_sync.support.replacing import replacing

_WIDEST_SLIDE = 1920
_SLIDES_A_SECOND = 1
_SMALL_BOX = 40  # Pixels. A smaller box gets a thinner line.
_QUALITY = 92


class Poster:
    """For a picture by itself: a JPEG with all its detail."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def draw(self, still: Still, analysed: Analysed | None) -> None:
        if analysed:
            scale = max(NARROWEST / max(analysed.bgr.shape[:2]), 1)
            self._path.write_bytes(as_jpeg(_drawn(still, analysed, scale), _QUALITY))


class SlideShow:
    """For a folder: a video with a frame for each picture, in the shape of the first that could be read."""

    def __init__(self, writer: VideoWriter) -> None:
        self._writer = writer
        self._shape: tuple[int, int, int] | None = None
        self._waiting: list[tuple[Still, Analysed | None]] = []

    def draw(self, still: Still, analysed: Analysed | None) -> None:
        self._waiting.append((still, analysed))
        if analysed and not self._shape:
            scale = scale_to_show(analysed.bgr, _WIDEST_SLIDE)
            height, width = (_nearest_even(side * scale) for side in analysed.bgr.shape[:2])
            self._shape = (height, width, 3)
        if self._shape:
            for waiting_still, its_analysis in self._waiting:
                self._write(waiting_still, its_analysis, np.zeros(self._shape, np.uint8))
            self._waiting.clear()

    def _write(self, still: Still, analysed: Analysed | None, slide: Pixels) -> None:
        if analysed:
            scale = np.divide(slide.shape[:2], analysed.bgr.shape[:2]).min()
            image = _drawn(still, analysed, scale)
            slide[: image.shape[0], : image.shape[1]] = image
        else:
            draw_status(slide, f"{still.frame}   {_plain(still.name)}   cannot be read")
        self._writer.write(slide, (still.frame - 1) / _SLIDES_A_SECOND)


@contextmanager
def overlay_of(series: Series, stem: Path) -> Iterator[Poster | SlideShow]:
    if series.is_folder:
        with replacing(beside(stem, OVERLAY_SUFFIX)) as path, closing(VideoWriter(path, _SLIDES_A_SECOND)) as writer:
            yield SlideShow(writer)
    else:
        with replacing(beside(stem, PICTURE_OVERLAY_SUFFIX)) as path:
            yield Poster(path)


def _drawn(still: Still, analysed: Analysed, scale: float) -> Pixels:
    """Boxes carry no numbers, which follow no fish here and would hide small ones."""
    height, width = (max(round(side * scale), 1) for side in analysed.bgr.shape[:2])
    image = cv2.resize(analysed.bgr, (width, height), interpolation=cv2.INTER_AREA)
    clip = analysed.result.clip
    names = {seen.track: seen.species for seen in clip.sightings if seen.sure}
    for row in analysed.result.rows:
        track = int(row[TRACK])
        left, top, *sides = (row[BOX][RECTANGLE] * scale).round().astype(int).tolist()
        thickness = 1 if max(sides) < _SMALL_BOX else 2
        cv2.rectangle(image, [left, top, *sides], colour_of(track), thickness)
        if track in names:
            draw_label(image, names[track], left, top - 2, colour_of(track))
    count = fish_in_words(len(analysed.result.rows), clip.windows[0])
    draw_status(image, f"{still.frame}   {_plain(still.name)}   {count}   {clip.view}")
    return image


def _nearest_even(side: float) -> int:
    return max(round(side / 2) * 2, 2)


def _plain(name: str) -> str:
    """OpenCV's font has only ASCII."""
    return name.encode("ascii", "replace").decode()
