"""Pictures of a tank: its geometry over the camera's view, and a home range as in Kumaran et al. 2025, Figure 4."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.files.overlay import WHITE, Colour
from shoalwatch_agent.geometry.tank_shapes import Shape
from shoalwatch_agent.tank.home_range import HomeRange
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing

_PURPLE = (140, 40, 120)
_YELLOW = (0, 200, 245)
_DARK_YELLOW = (0, 130, 180)
_BLUE = (200, 114, 0)
_GREEN = (90, 220, 60)
_INK = (50, 50, 50)
_GREY = (140, 140, 140)
_LIGHT_GREY = (200, 200, 200)
_TINT = 0.2  # The share of its line's colour that a region is filled with. The rest is white.

# Sizes are in pixels.
_PANEL = 640
_MARGIN = 50
_CAPTION_HEIGHT = 50
_TEXT_LEFT = 12
_LINE_HEIGHT = 22
_KEY_LINE_HEIGHT = 26
_LETTER_WIDTH = 9
_MARK_RADIUS = 6
_VIEW_SIDE = 960
_FURTHEST = 1e6  # OpenCV's coordinates are 32-bit.

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.5
_MOST_DOTS = 3000
_CAPTION_LINES = 2
_FIGURES_A_LINE = 4
_CROSSED_BOX = np.array([(0, 0), (1, 1), (1, 0), (0, 1), (0, 0), (1, 0), (1, 1), (0, 1)])


class _Canvas:
    """Draws in a tank's own units. Only text is placed in pixels."""

    def __init__(self, image: Pixels, origin: Floats, scale: float) -> None:
        self.image = image
        self._origin = origin
        self._scale = scale

    def pixels(self, points: Floats) -> Pixels:
        scaled = (points - self._origin) * self._scale
        return np.asarray(scaled.clip(-_FURTHEST, _FURTHEST).round().astype(np.int32))

    def outline(self, points: Floats, colour: Colour, thickness: int = 2) -> None:
        cv2.polylines(self.image, [self.pixels(points)], True, colour, thickness, cv2.LINE_AA)

    def line(self, start: Floats, end: Floats, colour: Colour) -> None:
        cv2.polylines(self.image, [self.pixels(np.array([start, end]))], False, colour, 1, cv2.LINE_AA)

    def tint(self, rings: Sequence[Floats], colour: Colour) -> None:
        pale = np.array(colour) * _TINT + np.array(WHITE) * (1 - _TINT)
        cv2.fillPoly(self.image, [self.pixels(ring) for ring in rings], pale.tolist(), cv2.LINE_AA)

    def dots(self, points: Floats) -> None:
        for point in self.pixels(points).tolist():
            cv2.circle(self.image, point, 1, _GREY, cv2.FILLED, cv2.LINE_AA)

    def mark(self, point: Floats, label: str, colour: Colour) -> None:
        x, y = self.pixels(point).tolist()
        cv2.circle(self.image, (x, y), _MARK_RADIUS, colour, cv2.FILLED, cv2.LINE_AA)
        furthest_right = self.image.shape[1] - _LETTER_WIDTH * len(label)
        self.text(label, x=min(x + 10, furthest_right), y=y - 8, colour=colour)

    def text(self, words: str, x: int, y: int, colour: Colour = _INK) -> None:
        (width, height), descent = cv2.getTextSize(words, _FONT, _FONT_SCALE, thickness=1)
        cv2.rectangle(self.image, (x - 2, y - height - 1), (x + width + 2, y + descent), WHITE, cv2.FILLED)
        cv2.putText(self.image, words, (x, y), _FONT, _FONT_SCALE, colour, lineType=cv2.LINE_AA)


def draw_home_range(used: HomeRange, points: Floats, inlet: Floats | None, title: str) -> Pixels:
    home = used.region(used.home_level)
    home_rings = [ring for group in home for ring in group.rings]
    core_rings = [ring for group in used.region(used.core_level) for ring in group.rings]
    metrics = used.metrics(inlet)
    shown = [used.tank.outline] if used.tank else [points, *(group.rings[0] for group in home)]
    if inlet is not None:
        shown.append(inlet)

    canvas = _panel_around(np.vstack(shown))
    canvas.tint(home_rings, _PURPLE)
    canvas.tint(core_rings, _YELLOW)
    canvas.dots(points[:: len(points) // _MOST_DOTS + 1])
    for ring in home_rings:
        canvas.outline(ring, _PURPLE)
    for ring in core_rings:
        canvas.outline(ring, _YELLOW)
    if used.tank:
        canvas.outline(used.tank.outline, _INK)
    if inlet is not None:
        _mark_in_tank(canvas, used.tank, inlet, "inlet", _BLUE)
    _mark_in_tank(canvas, used.tank, np.array([metrics["centre_x"], metrics["centre_y"]], float), "centre", _INK)
    figures = [f"{name} {value:.3g}" for name, value in metrics.items() if value is not None and "centre" not in name]
    _caption(canvas, title, figures)
    return canvas.image


def _panel_around(points: Floats) -> _Canvas:
    scale = (_PANEL - 2 * _MARGIN) / np.ptp(points, axis=0).max()
    middle = (points.min(0) + points.max(0)) / 2
    blank = np.full((_PANEL + _CAPTION_HEIGHT, _PANEL, 3), WHITE, np.uint8)
    return _Canvas(blank, middle - _PANEL / 2 / scale, scale)


def _mark_in_tank(canvas: _Canvas, tank: Shape | None, point: Floats, label: str, colour: Colour) -> None:
    if not np.isfinite(point).all():
        return
    if tank:
        canvas.line(np.asarray(tank.centre), point, colour)
    canvas.mark(point, label, colour)


def _caption(canvas: _Canvas, title: str, figures: Sequence[str]) -> None:
    canvas.text(title, x=_TEXT_LEFT, y=24)
    key_y = _PANEL - 8
    canvas.text("home range, 95%", x=_TEXT_LEFT, y=key_y, colour=_PURPLE)
    canvas.text("core area, 50%", x=170, y=key_y, colour=_DARK_YELLOW)
    for line in range(_CAPTION_LINES):
        first = line * _FIGURES_A_LINE
        words = "   ".join(figures[first : first + _FIGURES_A_LINE])
        canvas.text(words, x=_TEXT_LEFT, y=_PANEL + 16 + _LINE_HEIGHT * line)


def draw_geometry(
    view: Pixels, tank: Shape | None, proposed: Shape | None, inlet: Floats | None, masks: Floats
) -> Pixels:
    """With a grid of tenths, from which to read places off. Masks are shares, and the rest is in the view's pixels."""
    height, width = view.shape[:2]
    size = np.array([width, height])
    scale = _VIEW_SIDE / max(width, height)
    canvas = _Canvas(cv2.resize(view, None, fx=scale, fy=scale), np.zeros(2), scale)
    _draw_grid(canvas, size)
    for mask in masks:
        corner, sides = mask.reshape(2, 2) * size
        canvas.outline(_CROSSED_BOX * sides + corner, _PURPLE)
    outlines = [(proposed, "proposed outline", _YELLOW), (tank, "configured outline", _GREEN)]
    for line, (shape, label, colour) in enumerate(outlines):
        if shape:
            canvas.outline(shape.outline, colour, thickness=3)
            canvas.mark(np.array([_MARGIN, _MARGIN + _KEY_LINE_HEIGHT * line]) / scale, label, colour)
    if inlet is not None:
        canvas.mark(inlet, "inlet", _BLUE)
    return canvas.image


def _draw_grid(canvas: _Canvas, size: Floats) -> None:
    for share in np.arange(1, 10) / 10:
        canvas.line(size * (share, 0), size * (share, 1), _LIGHT_GREY)
        canvas.line(size * (0, share), size * (1, share), _LIGHT_GREY)
        x, y = canvas.pixels(size * share).tolist()
        canvas.text(f"{share:.1f}", x=x - 11, y=16)
        canvas.text(f"{share:.1f}", x=3, y=y + 5)


def save_panels(panels: Sequence[Pixels], path: Path) -> None:
    """Side by side, up to three in a row. Four make a square."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: name a .png or .jpg file")
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    padded = list(panels)
    while len(padded) % across:
        padded.append(np.full_like(panels[0], WHITE))
    rows = [np.hstack(padded[start : start + across]) for start in range(0, len(padded), across)]
    _, encoded = cv2.imencode(path.suffix, np.vstack(rows))
    with replacing(path) as partial:
        partial.write_bytes(encoded.tobytes())
