"""Drawn places with no fish in them: open water, and the floors of tanks."""

import string

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import as_bytes

_LETTERS = list(string.ascii_letters + string.digits * 3 + " :-" * 3)
_WHITE = 255, 255, 255
_BLACK = 0, 0, 0


def open_water(chance: Chance, side: int) -> Pixels:
    """Blue to green, and lighter towards the surface."""
    hue = np.array([chance.uniform(0.6, 1.25), 1, chance.uniform(0, 0.8)])
    light = 1 + np.linspace(1, -1, side, dtype=np.float32)[:, None] * chance.uniform(0, 0.7)
    light = light + chance.uniform(0.02, 0.15) * chance.clouds(side, side, chance.size(25, 150), chance.size(1, 4))
    return as_bytes(light[..., None] * (hue * chance.uniform(12, 170)).astype(np.float32))


def stained_water(chance: Chance, side: int) -> Pixels:
    """Brown with peat or feed, or green with algae."""
    hue = np.array([chance.uniform(0.15, 0.75), 1, chance.uniform(0.7, 1.45)])
    light = 1 + chance.uniform(0.03, 0.25) * chance.clouds(side, side, chance.size(50, 150))
    light += chance.size(0.01, 0.06) * chance.clouds(side, side, chance.size(2, 12))
    return as_bytes(light[..., None] * (hue * chance.size(28, 130)).astype(np.float32))


def tank_floor(chance: Chance, side: int, photograph: Pixels) -> Pixels:
    """A plain or patterned floor with its fittings. Beyond any wall lies a part of the `photograph`."""
    colour = chance.colour(110, 250, chance.size(0.02, 0.4)) if chance.happens(0.87) else chance.colour(35, 110, 0.35)
    if chance.happens(0.12):  # A yellow floor, which has little blue.
        colour[0] *= 0.25
    floor: Pixels = np.empty((side, side, 3), np.uint8)
    floor[:] = colour
    fittings = _panel, _pipe, _rings, _dots, _mesh, _lettering, _stains, _angular_mark
    for _ in range(chance.count(1, 9) - 1):
        marked = floor.copy()
        ink = colour * chance.size(0.15, 1.5) if chance.happens(0.6) else chance.colour(20, 240, 0.4)
        chance.pick(fittings)(marked, ink.clip(0, 255).tolist(), chance)
        strength = chance.uniform(0.15, 1)
        marked = cv2.GaussianBlur(marked, (0, 0), chance.size(0.4, 2.5))
        floor = cv2.addWeighted(marked, strength, floor, 1 - strength, 0)
    if chance.happens(0.2):
        strength = chance.uniform(0.05, 0.5)
        floor = cv2.addWeighted(photograph, strength, floor, 1 - strength, 0)
    if chance.happens(0.35):
        _wall(floor, photograph, chance)
    light = 1 + chance.uniform(0, 0.12) * chance.clouds(side, side, 130)
    light += chance.size(0.003, 0.05) * chance.clouds(side, side, chance.size(1.5, 15), chance.size(0.3, 8))
    return as_bytes(floor * light[..., None])


def _place(image: Pixels, chance: Chance) -> Floats:
    return chance.uniform(-0.1, 1.1, 2) * len(image)


def _point(place: Floats) -> list[int]:
    return [int(place[0]), int(place[1])]


def _wall(floor: Pixels, photograph: Pixels, chance: Chance) -> None:
    radius = chance.size(0.5, 12) * len(floor)
    inward = chance.direction()
    wall_from_middle = chance.uniform(0.15, 0.45) * len(floor)
    centre = _point(len(floor) / 2 + inward * (radius - wall_from_middle))
    outside = cv2.circle(np.ones(floor.shape[:2], np.uint8), centre, int(radius), (0,), cv2.FILLED) > 0
    floor[outside] = photograph[outside] if chance.happens(0.5) else chance.colour(5, 200)
    cv2.circle(floor, centre, int(radius), chance.colour(10, 250).tolist(), chance.count(1, 14), cv2.LINE_AA)


def _panel(image: Pixels, ink: list[float], chance: Chance) -> None:
    angle = chance.normal(0, 3) if chance.happens(0.6) else chance.uniform(0, 90)
    centre = _point(_place(image, chance))
    size = chance.size(12, 300), chance.size(12, 300)
    corners = cv2.boxPoints((centre, size, angle))
    if chance.happens(0.6):
        cv2.fillPoly(image, [corners.astype(np.int32)], ink, cv2.LINE_AA)
    else:
        cv2.polylines(image, [corners.astype(np.int32)], True, ink, chance.count(1, 5), cv2.LINE_AA)


def _pipe(image: Pixels, ink: list[float], chance: Chance) -> None:
    """Or a seam, a crease or a cable."""
    heading = np.eye(2)[chance.integers(2)] if chance.happens(0.4) else chance.direction()
    steps = heading * chance.uniform(8, 35) + chance.normal(0, chance.size(0.05, 3), (10, 2)).cumsum(0)
    points = (_place(image, chance) + steps.cumsum(0) - steps.sum(0) * chance.random()).astype(np.int32)
    thickness = chance.count(1, 16)
    cv2.polylines(image, [points], False, ink, thickness, cv2.LINE_AA)
    if thickness > 4 and chance.happens(0.5):
        cv2.polylines(image, [points], False, chance.colour(100, 255).tolist(), thickness // 3, cv2.LINE_AA)


def _rings(image: Pixels, ink: list[float], chance: Chance) -> None:
    centre = _point(_place(image, chance))
    pitch = chance.size(6, 70)
    thickness = chance.count(1, 6)
    for ring in range(chance.count(1, 5)):
        cv2.circle(image, centre, int(pitch * (ring + 1)), ink, thickness, cv2.LINE_AA)
    if chance.happens(0.5):
        cv2.circle(image, centre, int(chance.size(3, 25)), ink, cv2.FILLED, cv2.LINE_AA)


def _dots(image: Pixels, ink: list[float], chance: Chance) -> None:
    """Bolts, holes and settled feed."""
    radius = chance.size(1, 6)
    for _ in range(chance.count(2, 50)):
        axes = _point(radius * chance.uniform(0.7, 1.3, 2) + 0.5)
        centre = _point(_place(image, chance))
        cv2.ellipse(image, centre, axes, chance.uniform(0, 180), 0, 360, ink, cv2.FILLED, cv2.LINE_AA)


def _mesh(image: Pixels, ink: list[float], chance: Chance) -> None:
    """A net, tiles or a grating."""
    pitch = chance.size(5, 60)
    thickness = chance.count(1, 2)
    origin = _place(image, chance)
    along = chance.direction()
    lines = chance.count(4, 40)
    reach = chance.size(40, 400)
    across = along[::-1] * (1, -1)
    directions = [(along, across)]
    if chance.count(1, 4) > 1:
        directions.append((across, along))
    for heading, step in directions:
        for line in range(-lines // 2, lines // 2):
            middle = origin + step * pitch * line + chance.normal(0, 0.03 * pitch, 2)
            start = _point(middle - heading * reach)
            end = _point(middle + heading * reach)
            cv2.line(image, start, end, ink, thickness, cv2.LINE_AA)


def _lettering(image: Pixels, ink: list[float], chance: Chance) -> None:
    scale = chance.size(0.25, 1.8)
    start = _place(image, chance) - (60, 0)
    for line in range(chance.count(1, 4)):
        text = "".join(chance.choice(_LETTERS, chance.count(3, 20)))
        font = chance.pick((cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_TRIPLEX, cv2.FONT_HERSHEY_SCRIPT_COMPLEX))
        origin = _point(np.add(start, (0, 32 * scale * line)))
        thickness = chance.count(1, 3)
        cv2.putText(image, text, origin, font, scale, ink, thickness, cv2.LINE_AA)


def _stains(image: Pixels, ink: list[float], chance: Chance) -> None:
    side = len(image)
    blotches = chance.clouds(side, side, chance.size(12, 70)) + 0.5 * chance.clouds(side, side, chance.size(2, 8))
    image[blotches > chance.uniform(0.8, 2.2)] = ink


def _angular_mark(image: Pixels, ink: list[float], chance: Chance) -> None:
    """As on a label or a piece of gear."""
    corners = _place(image, chance) + chance.normal(0, chance.size(6, 35), (chance.count(4, 9), 2))
    cv2.fillPoly(image, [corners.astype(np.int32)], ink, cv2.LINE_AA)


def add_caption(images: Pixels, chance: Chance) -> None:
    """A camera's burnt-in clock, whose digits differ from moment to moment."""
    start = _point(_place(images[0], chance) - (60, 0))
    scale = chance.size(0.3, 0.8)
    ink = _WHITE if chance.happens(0.6) else _BLACK
    text = "".join(chance.choice(_LETTERS, chance.count(4, 16)))
    for image in images:
        seconds = chance.integers(60)
        cv2.putText(image, f"{text}:{seconds:02}", start, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 1, cv2.LINE_AA)
