"""Picture files: which they are, what their headers say, and their pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import LARGEST_SIDE
from shoalwatch_sync.errors import InputError

_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")
_SIDEWAYS = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
_LIMIT = f"the limit of {LARGEST_SIDE} x {LARGEST_SIDE}"


class PictureError(InputError):
    """A file gives no picture."""


class Header(NamedTuple):
    size: tuple[int, int]
    """Width and height, upright."""
    orientation: int
    """As in EXIF: 1 for a picture that is stored upright."""
    taken: str | None
    """EXIF's time in ISO 8601, with its offset from UTC if the camera wrote one. It may be no valid time."""

    @property
    def stored_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation in _SIDEWAYS else self.size


def is_picture(path: PurePath) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_header(content: bytes, name: str) -> Header:
    with _opened(content, name) as image:
        exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation, 1)
        size = image.size[::-1] if orientation in _SIDEWAYS else image.size
        return Header(size, orientation, _taken(exif))


def decode(content: bytes, name: str) -> Pixels:
    """Upright, as 8-bit BGR. A file that was cut short is refused, since its lower part would look empty."""
    with _opened(content, name) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.ascontiguousarray(np.asarray(upright.convert("RGB"))[..., ::-1])


@contextmanager
def _opened(content: bytes, name: str) -> Iterator[Image.Image]:
    try:
        # Pillow warns of odd metadata, and of sizes that are refused here anyway.
        with warnings.catch_warnings(action="ignore"), Image.open(BytesIO(content), formats=_FORMATS) as image:
            if max(image.size) > LARGEST_SIDE:
                raise PictureError(f"{name}: {image.width} x {image.height} is past {_LIMIT}")
            yield image
    except Image.DecompressionBombError:
        raise PictureError(f"{name}: its size is past {_LIMIT}") from None
    except Image.UnidentifiedImageError:
        raise PictureError(f"{name}: cannot be read as a picture") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise PictureError(f"{name}: cannot be read as a picture ({error})") from None


def _taken(exif: Image.Exif) -> str | None:
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    for time_tag, fraction_tag, offset_tag in (
        (ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal, ExifTags.Base.OffsetTimeOriginal),
        (ExifTags.Base.DateTime, ExifTags.Base.SubsecTime, ExifTags.Base.OffsetTime),
    ):
        # What a camera does not know, it fills with blanks and colons.
        time, fraction, offset = (str(tags.get(tag, "")).strip("\0 :") for tag in (time_tag, fraction_tag, offset_tag))
        if time:
            day, _, clock = time.partition(" ")
            return f"{day.replace(':', '-')}T{clock}.{fraction or 0}{offset}"
    return None
