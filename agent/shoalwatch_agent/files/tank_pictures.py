"""Pictures of a tank: its geometry over the camera's view, and a home range as in Kumaran et al. 2025, Figure 4."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.tank_shapes import Shape
from shoalwatch_agent.tank.home_range import HomeRange
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing

Colour = tuple[int, int, int]
PURPLE, YELLOW, BLUE, GREEN, INK = (140, 40, 120), (0, 200, 245), (200, 114, 0), (90, 220, 60), (50, 50, 50)  # BGR
_PANEL, _MARGIN = 640, 50


class Canvas:
    """Draws in a tank's own units."""

    def __init__(self, image: Pixels, origin: Floats, scale: float) -> None:
        self.image, self._origin, self._scale = image, origin, scale

    def pixels(self, points: Floats) -> Pixels:
        return np.asarray(((points - self._origin) * self._scale).clip(-1e6, 1e6).round().astype(np.int32))

    def line(self, points: Floats, colour: Colour, closed: bool = True, thickness: int = 2) -> None:
        cv2.polylines(self.image, [self.pixels(points)], closed, colour, thickness, cv2.LINE_AA)

    def mark(self, point: Floats, label: str, colour: Colour) -> None:
        x, y = self.pixels(point).tolist()
        cv2.circle(self.image, (x, y), 6, colour, cv2.FILLED, cv2.LINE_AA)
        self.text(label, min(x + 10, self.image.shape[1] - 9 * len(label)), y - 8, colour)

    def text(self, words: str, x: int, y: int, colour: Colour = INK) -> None:
        (width, height), descent = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        cv2.rectangle(self.image, (x - 2, y - height - 1), (x + width + 2, y + descent), (255, 255, 255), cv2.FILLED)
        cv2.putText(self.image, words, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)


def draw_home_range(used: HomeRange, points: Floats, inlet: Floats | None, title: str) -> Pixels:
    home, tank, metrics = used.region(used.home_level), used.tank, used.metrics(inlet)
    extent = np.vstack([tank.outline] if tank else [points, *(group.rings[0] for group in home)])
    extent = extent if inlet is None else np.vstack([extent, inlet])
    scale = (_PANEL - 2 * _MARGIN) / np.ptp(extent, axis=0).max()
    origin = (extent.min(0) + extent.max(0)) / 2 - _PANEL / 2 / scale
    canvas = Canvas(np.full((_PANEL + 50, _PANEL, 3), 255, np.uint8), origin, scale)
    regions = (home, PURPLE), (used.region(used.core_level), YELLOW)
    for groups, colour in regions:
        pale = (np.array(colour) * 0.2 + 204).tolist()
        cv2.fillPoly(canvas.image, [canvas.pixels(ring) for group in groups for ring in group.rings], pale, cv2.LINE_AA)
    for point in canvas.pixels(points[:: len(points) // 3000 + 1]).tolist():
        cv2.circle(canvas.image, point, 1, (140, 140, 140), cv2.FILLED, cv2.LINE_AA)
    for groups, colour in regions:
        for ring in (ring for group in groups for ring in group.rings):
            canvas.line(ring, colour)
    centre = np.array([metrics["centre_x"], metrics["centre_y"]], float)
    if tank:
        canvas.line(tank.outline, INK)
    for point, label, colour in ((inlet, "inlet", BLUE), (centre, "centre", INK)):
        if point is not None and np.isfinite(point).all():
            if tank:
                canvas.line(np.array([tank.centre, point]), colour, False, 1)
            canvas.mark(point, label, colour)
    canvas.text(title, 12, 24)
    canvas.text("home range, 95%", 12, _PANEL - 8, PURPLE)
    canvas.text("core area, 50%", 170, _PANEL - 8, (0, 130, 180))
    figures = [f"{name} {value:.3g}" for name, value in metrics.items() if value is not None and "centre" not in name]
    for line in range(2):
        canvas.text("   ".join(figures[4 * line : 4 * line + 4]), 12, _PANEL + 16 + 22 * line)
    return canvas.image


def draw_geometry(
    view: Pixels, tank: Shape | None, proposed: Shape | None, inlet: Floats | None, masks: Floats
) -> Pixels:
    """With a grid of tenths, from which to read places off. Everything is in the view's pixels."""
    scale, size = 960 / max(view.shape[:2]), np.array(view.shape[1::-1])
    canvas = Canvas(cv2.resize(view, None, fx=scale, fy=scale), np.zeros(2), scale)
    for share in np.arange(1, 10) / 10:
        canvas.line(np.array([(share, 0), (share, 1)]) * size, (200, 200, 200), False, 1)
        canvas.line(np.array([(0, share), (1, share)]) * size, (200, 200, 200), False, 1)
        x, y = canvas.pixels(size * share).tolist()
        canvas.text(f"{share:.1f}", x - 11, 16)
        canvas.text(f"{share:.1f}", 3, y + 5)
    for left, top, width, height in masks * np.tile(size, 2):
        canvas.line(
            np.array([(0, 0), (1, 1), (1, 0), (0, 1), (0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (left, top),
            PURPLE,
        )
    for line, (shape, label, colour) in enumerate(
        ((proposed, "proposed outline", YELLOW), (tank, "configured outline", GREEN))
    ):
        if shape:
            canvas.line(shape.outline, colour, thickness=3)
            canvas.mark(np.array([50, 50 + 26 * line]) / scale, label, colour)
    if inlet is not None:
        canvas.mark(inlet, "inlet", BLUE)
    return canvas.image


def save_panels(panels: Sequence[Pixels], path: Path) -> None:
    """Side by side, up to three in a row."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: name a .png or .jpg file")
    across = min(len(panels), 2 if len(panels) == 4 else 3)
    padded = [*panels, *[np.full_like(panels[0], 255)] * (-len(panels) % across)]
    sheet = np.vstack([np.hstack(padded[start : start + across]) for start in range(0, len(padded), across)])
    with replacing(path) as partial:
        partial.write_bytes(cv2.imencode(path.suffix, sheet)[1].tobytes())
