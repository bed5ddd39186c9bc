"""Single pictures, small enough for a bad link."""

import base64

import cv2

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.video.frames import Picture


def as_jpeg(bgr: Pixels, quality: int) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()


def small_jpeg(picture: Picture, longest_side: int, most_bytes: int) -> str:
    """In base64."""
    image, scale = picture.to_bgr(), min(longest_side / max(picture.y.shape), 1)
    while len(jpeg := as_jpeg(cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA), 60)) > most_bytes:
        scale *= 0.85
    return base64.b64encode(jpeg).decode()
