"""The thumbnails and crops that go with the simulated reef's history."""

import io
import zipfile
from random import Random

import cv2
import numpy as np

from shoalwatch.demo.reef import HEIGHT, WIDTH, Reef
from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import as_jpeg, small_jpeg
from shoalwatch_sync.records import Clip, Sighting

SPECIES = ("Dascyllus reticulatus", "Zebrasoma scopas", "Amphiprion clarkii", "Chromis margaritifer")
"""In the order of the simulated reef's colours."""

_MURK_BGR = (95, 140, 120)
_THUMBNAIL_SIDE = 240
_THUMBNAIL_BYTES = 5000
_CROP_SIZE = 112
_CROP_QUALITY = 85
_OUT_OF_SIGHT = (-99, -99, 1)


def pictures_by_view(reef: Reef) -> dict[str, list[str]]:
    """A few thumbnails to choose from, for each state of the view."""
    clear = [reef.picture(reef.fish_at(time_s)) for time_s in range(0, 24, 4)]
    murk = np.full((HEIGHT, WIDTH, 3), _MURK_BGR, np.uint8)
    return {
        "clear": [_thumbnail(image) for image in clear],
        "murky": [_thumbnail(np.asarray(cv2.addWeighted(image, 0.15, murk, 0.85, 0))) for image in clear],
        "dark": [_thumbnail(clear[0] // 12)],
    }


def crops_of(clip: Clip, chance: Random) -> bytes:
    """A zip, as a device would send it."""
    reef = Reef(seed=1)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for seen in clip.sightings:
            archive.writestr(f"{seen.track}.jpg", _crop(reef, _truth_of(seen, chance), chance))
    return content.getvalue()


def _truth_of(seen: Sighting, chance: Random) -> str | None:
    """Some of the doubtful tracks are of another species, or of no fish at all."""
    is_mistaken = chance.random() > min(seen.certainty, seen.species_certainty or 1) + 0.15
    return chance.choice([*SPECIES, None, None]) if is_mistaken else seen.species


def _crop(reef: Reef, species: str | None, chance: Random) -> bytes:
    x = chance.uniform(50, 270)
    y = chance.uniform(50, 190)
    facing = chance.choice((-1, 1))
    length = chance.uniform(30, 44)
    # A fish takes its colour from its row, so there is a row for each species.
    fish = np.array([(x, y, facing * length) if name == species else _OUT_OF_SIGHT for name in SPECIES])
    return as_jpeg(square(reef.picture(fish), x, y, 2 * length, _CROP_SIZE), _CROP_QUALITY)


def _thumbnail(image: Pixels) -> str:
    return small_jpeg(Picture.from_bgr(image), _THUMBNAIL_SIDE, _THUMBNAIL_BYTES)
