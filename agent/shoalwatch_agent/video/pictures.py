"""Picture files: which they are, what their headers say, and their pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePath
from typing import NamedTuple

import av
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.archives import LARGEST_FILE_MB
from shoalwatch_agent.video.frames import LARGEST_SIDE
from shoalwatch_sync.errors import InputError

_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")
_SIDEWAYS = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}  # Pillow's own `exif_transpose` also writes the other tags anew, and fails on odd ones.
_MID_GREY = 128
_LIMIT = f"the limit of {LARGEST_SIDE} x {LARGEST_SIDE}"

warnings.filterwarnings("ignore", module=r"PIL\.")  # Of odd metadata, and of sizes that are refused here anyway.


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


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise PictureError(f"{path}: past the limit of {LARGEST_FILE_MB} MB for one file")
        return path.read_bytes()
    except OSError as error:
        raise PictureError(f"{path}: {error.strerror}") from None


def read_header(content: bytes, name: str) -> Header:
    with _opened(content, name) as image:
        orientation = _orientation(image)
        size = image.size[::-1] if orientation in _SIDEWAYS else image.size
        return Header(size, orientation, _taken(image.getexif()))


def decode(content: bytes, name: str) -> Pixels:
    """Upright, as 8-bit BGR. A file that was cut short is refused, since its lower part would look empty."""
    with _opened(content, name) as image:
        if image.format in ("JPEG", "MPO") and _lacks_data(image, content):
            raise PictureError(f"{name}: part of the picture is missing")
        turn = _TO_UPRIGHT.get(_orientation(image))
        upright = image if turn is None else image.transpose(turn)
        if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return np.ascontiguousarray(np.asarray(upright.convert("RGB"))[..., ::-1])


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow opens these upright.
        return 1
    stated = image.getexif().get(ExifTags.Base.Orientation)
    return stated if isinstance(stated, int) else 1


def _lacks_data(jpeg: Image.Image, content: bytes) -> bool:
    """Pillow silently ends such a picture in mid grey. FFmpeg's decoder tells that from a picture that is grey."""
    if jpeg.getpixel((jpeg.width - 1, jpeg.height - 1)) not in (_MID_GREY, (_MID_GREY,) * 3):
        return False
    decoder = av.VideoCodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    try:
        decoder.decode(av.Packet(content))
    except av.InvalidDataError:
        return True
    except av.FFmpegError:  # It knows fewer kinds of JPEG than Pillow does.
        return False
    return False


@contextmanager
def _opened(content: bytes, name: str) -> Iterator[Image.Image]:
    try:
        with Image.open(BytesIO(content), formats=_FORMATS) as image:
            if max(image.size) > LARGEST_SIDE:
                raise PictureError(f"{name}: {image.width} x {image.height} is past {_LIMIT}")
            yield image
    except PictureError:
        raise
    except Image.DecompressionBombError:
        raise PictureError(f"{name}: its size is past {_LIMIT}") from None
    except UnidentifiedImageError:
        raise PictureError(f"{name}: cannot be read as a picture") from None
    except Exception as error:  # Pillow meets a damaged header with errors of many kinds.
        raise PictureError(f"{name}: cannot be read as a picture ({error})") from None


def _taken(exif: Image.Exif) -> str | None:
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    for time_tag, fraction_tag, offset_tag in (
        (ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal, ExifTags.Base.OffsetTimeOriginal),
        (ExifTags.Base.DateTime, ExifTags.Base.SubsecTime, ExifTags.Base.OffsetTime),
    ):
        time = _text_of(tags.get(time_tag, ""))
        fraction = _text_of(tags.get(fraction_tag, ""))
        offset = _text_of(tags.get(offset_tag, ""))
        if time:
            day, _, clock = time.partition(" ")
            return f"{day.replace(':', '-')}T{clock}.{fraction or 0}{offset}"
    return None


def _text_of(tag: object) -> str:
    """What a camera does not know, it fills with blanks and colons."""
    return str(tag).strip("\0 :")
