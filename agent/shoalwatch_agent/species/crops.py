"""Square crops around a fish, cut the same way for training and for use."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.video.frames import BLACK, PLANE_DIVISORS, Picture


def square(image: Pixels, x: float, y: float, side: float, size: int, fill: int | None = 0) -> Pixels:
    """The square of `side` pixels centred on x, y, resampled to `size`.

    What lies outside the image is `fill` or, without one, the image's edge.
    """
    step = side / size
    shift = step / 2 - side / 2 - 0.5
    matrix = np.array([[step, 0, x + shift], [0, step, y + shift]])
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(
        image,
        matrix,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=border,
        borderValue=fill or 0,
    )


def crop_box(picture: Picture, box: Floats, size: int, context: float) -> Pixels:
    """An RGB crop whose side is `context` times the box's longer side."""
    left, top, width, height = box[RECTANGLE].tolist()
    x = left + width / 2
    y = top + height / 2
    side = max(width, height) * context
    grey, *colours = (
        square(plane, x / divisor, y / divisor, side / divisor, size // divisor, fill=black)
        for plane, divisor, black in zip(picture, PLANE_DIVISORS, BLACK, strict=True)
    )
    return cv2.cvtColorTwoPlane(grey, cv2.merge(colours), cv2.COLOR_YUV2RGB_NV12)


def crop_padded(image: Pixels, padding: float, size: int, context: float) -> Pixels:
    """The same from a picture of one fish, which has `padding` times the fish's longer side around it."""
    height, width = image.shape[:2]
    side = max(width, height) / (1 + 2 * padding) * context
    if side > 2 * size:  # Sampling a large photograph directly would alias.
        scale = 2 * size / side
        smaller_size = (max(round(width * scale), 1), max(round(height * scale), 1))
        smaller = cv2.resize(image, smaller_size, interpolation=cv2.INTER_AREA)
        return square(smaller, smaller.shape[1] / 2, smaller.shape[0] / 2, 2 * size, size)
    return square(image, width / 2, height / 2, side, size)
