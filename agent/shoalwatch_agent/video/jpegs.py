"""Single pictures, small enough for a bad link."""

import base64

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Picture

_SMALL_QUALITY = 60
_SHRINKING = 0.85  # At each try, until the picture is small enough.


def as_jpeg(bgr: Pixels, quality: int) -> bytes:
    _, encoded = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])
    return encoded.tobytes()


def small_jpeg(picture: Picture, longest_side: int, most_bytes: int) -> str:
    """In base64."""
    image = picture.to_bgr()
    scale = min(longest_side / max(picture.y.shape), 1)
    while True:
        smaller = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = as_jpeg(smaller, _SMALL_QUALITY)
        if len(jpeg) <= most_bytes:
            return base64.b64encode(jpeg).decode()
        scale *= _SHRINKING
