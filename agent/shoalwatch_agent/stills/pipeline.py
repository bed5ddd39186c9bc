"""Still pictures in, records out. Each picture becomes a clip of one frame."""

import hashlib
import math
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from shoalwatch_agent.arrays import Boxes, Pixels
from shoalwatch_agent.detection.given import usable_boxes
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.files.footage import find_footage
from shoalwatch_agent.files.series import Still
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import CERTAINTY, RECTANGLE, centres, no_boxes
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.species.voting import Voter, load_species_model
from shoalwatch_agent.stills.summary import StillViewer, summarise
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.summaries.identity import analysis_of, deployment_of
from shoalwatch_agent.tracking.company import IN_A_TANK, PLAIN_CERTAINTY, enough_certainty
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture, even_below, is_blank
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.named_times import named_time
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.pictures import PictureError, decode, read_file
from shoalwatch_models.bundle import AnyManifest
from shoalwatch_sync.records import Clip

_NAMING_PIXELS = 1920 * 1080  # Species, crops and thumbnails need no more. Fish are found in the whole picture.
_LEAST_SIDE = 16
_TANKFUL = 10  # Plain fish. Among so many, others overlap and are boxed with less certainty.


class Finder(Protocol):
    @property
    def manifest(self) -> AnyManifest: ...

    def find(self, bgr: Pixels, /) -> Boxes:
        """Rows of left, top, width, height and certainty, in the picture's own pixels."""


class Analysed(NamedTuple):
    result: ClipBoxes
    origin: Origin
    bgr: Pixels


class StillPipeline:
    """One camera's models and settings, ready for any number of pictures."""

    def __init__(
        self, camera: CameraSettings, site: Site, finder: Finder | BoxTable | None = None, simulated: bool = False
    ) -> None:
        """The shipped large model is the usual `finder`. A table of boxes suits only one series."""
        self.camera = camera
        self.site = site
        self._finder = finder or shipped_large_model()
        self._species = load_species_model(camera, site)
        self.manifests: list[AnyManifest] = [] if isinstance(self._finder, BoxTable) else [self._finder.manifest]
        if self._species:
            self.manifests.append(self._species.classifier.manifest)
        boxes = finder if isinstance(finder, BoxTable) else None
        self.analysis = analysis_of(camera, site, self.manifests, simulated, boxes)
        self.deployment = deployment_of(camera, site, simulated)
        self.begin_series()

    def begin_series(self) -> None:
        """Forget what one picture passes on to the next, because it cannot show it alone.

        That is whether the camera has colour by day, and whether the species model knows the site's fish.
        """
        self._viewer = StillViewer(self.camera, self.site)
        self._voter = Voter(self._species) if self._species else None

    def clips(self, pictures: Path | str, start: datetime | None = None) -> Iterator[Clip]:
        """The summary of one picture, or of each in a folder."""
        found = find_footage([Path(pictures)]).series
        if not found:
            raise PictureError(f"{pictures}: no pictures there")
        for series in found:
            self.begin_series()
            for still in series.stills():
                yield self.analyse(still, start).result.clip

    def analyse(
        self,
        still: Still,
        start: datetime | None = None,
        first_track: int | None = None,
        decoder: Callable[[bytes, str], Pixels] = decode,
    ) -> Analysed:
        """With `first_track`, frames and tracks are numbered through the series, as result files need.

        Without, both count from 1, so that the master knows a picture again wherever it has come to lie in its folder.
        """
        content = read_file(still.path)
        bgr = decoder(content, str(still.path))
        if min(bgr.shape[:2]) < _LEAST_SIDE:
            raise PictureError(f"{still.path}: {bgr.shape[1]} x {bgr.shape[0]} is too small to show fish")
        frame = _as_frame(bgr, 1 if first_track is None else still.frame)
        origin = self._origin(still, content, start, is_blank(frame.picture))
        masks = Masks(self.camera.detection.masks, frame.picture.y.shape)
        view = self._viewer.judge(masks.paint(frame), masks, origin.start)
        if isinstance(self._finder, BoxTable):
            _, boxes = usable_boxes(self._finder, still.frame, frame)
        elif view.sees:
            boxes = self._counted(self._finder.find(bgr), frame, masks)
        else:
            boxes = no_boxes()
        tracks = [_as_track(number, box) for number, box in enumerate(boxes.tolist(), first_track or 1)]
        given = isinstance(self._finder, BoxTable)
        result = summarise(frame, view, tracks, given=given, origin=origin, camera=self.camera, voter=self._voter)
        return Analysed(result, origin, bgr)

    def _origin(self, still: Still, content: bytes, start: datetime | None, blank: bool) -> Origin:
        try:
            taken = still.taken(content, start, self.camera.fps, self.site)
        except OSError as error:
            raise PictureError(f"{error.filename}: {error.strerror}") from None
        # Two black pictures of one night may be the same byte for byte, so their times tell them apart.
        named = named_time(still.path.absolute())
        digest = hashlib.sha256(content)
        time_in_name = named.readings[0] if named else None
        digest.update(str(time_in_name).encode())
        if blank:
            digest.update(f"{self.camera.id} {named or still.path.stat().st_mtime_ns}".encode())
        return Origin(digest.hexdigest()[:24], still.name, taken, self.analysis, self.deployment)

    def _counted(self, found: Boxes, frame: Frame, masks: Masks) -> Boxes:
        """Those that are certain enough, whose centres are in the picture and the tank, and under no mask."""
        least = self.camera.tracking.least_certainty
        certainties = found[:, CERTAINTY]
        if self.camera.traits.is_enclosed and np.count_nonzero(certainties >= PLAIN_CERTAINTY) >= _TANKFUL:
            least = enough_certainty(least, IN_A_TANK)
        boxes = _scaled(found[certainties >= least], frame)
        height, width = frame.picture.y.shape
        x, y = centres(boxes).T
        in_picture = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        in_tank = self.camera.tank.shape((height, width)).clearance(x, y) >= 0
        return masks.outside(boxes[in_picture & in_tank])


def _as_frame(bgr: Pixels, number: int) -> Frame:
    height, width = bgr.shape[:2]
    scale = min(math.sqrt(_NAMING_PIXELS / (width * height)), 1)
    even_size = (even_below(width * scale), even_below(height * scale))
    picture = Picture.from_bgr(cv2.resize(bgr, even_size, interpolation=cv2.INTER_AREA))
    return Frame(number, 0.0, picture, (width, height))


def _scaled(boxes: Boxes, frame: Frame) -> Boxes:
    return np.column_stack([frame.scaled(boxes[:, RECTANGLE]), boxes[:, CERTAINTY]])


def _as_track(number: int, box: list[float]) -> Track:
    """As a given one, since there are no other frames by which to doubt it."""
    track = Track(number, given=True)
    track.add(0.0, box, link_certainty=1.0)
    return track
