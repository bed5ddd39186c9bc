"""Drawn fish. The labelled sets have few slender, silvery or overhead ones, and those are what farms keep.

Sizes are in body lengths. A point is how far it lies `along` the fish from the snout, and `down` from the spine.
`across` measures from the spine too, but runs from -1 at one edge of the body to 1 at the other.
"""

from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import sprite_of, trimmed

_LENGTH = 256
_HEIGHT = 176
_ALONG = np.linspace(1, 0, _LENGTH, dtype=np.float32)[None]
"""From the snout, which is on the right, in lengths."""
_DOWN = ((np.arange(_HEIGHT, dtype=np.float32) - _HEIGHT / 2) / _LENGTH)[:, None]
_BACK = -1
_BELLY = 1
_EYES_AT = 0.07  # Seen from above.


def _polygon(points: list[tuple[float, float]]) -> Floats:
    """A picture that is 1 inside the points and 0 outside them."""
    corners = np.array([((1 - along) * _LENGTH, _HEIGHT / 2 + down * _LENGTH) for along, down in points], np.int32)
    blank = np.zeros((_HEIGHT, _LENGTH), np.uint8)
    return cv2.fillPoly(blank, [corners], (255,), cv2.LINE_AA) / np.float32(255)


def _bump(values: Floats, centre: float, width: float) -> Floats:
    return np.asarray(np.exp(-(((values - centre) / width) ** 2)))


def _profile(widest_at: float, end: float, stalk: float, bluntness: float) -> Floats:
    """The body's girth along its length, from 0 at the snout through 1 to `stalk` where the tail fin starts."""
    front = (1 - (1 - (_ALONG / widest_at).clip(0, 1)) ** 2) ** bluntness
    towards_tail = ((_ALONG - widest_at) / (end - widest_at)).clip(0, 1)
    rear = stalk + (1 - stalk) * np.cos(towards_tail * np.pi / 2).clip(0) ** 1.4
    return np.asarray(np.where(widest_at > _ALONG, front, rear) + 1e-3, np.float32)


def _mix(colours: Floats, colour: Floats, share: Floats) -> Floats:
    return np.asarray(colours + (colour.astype(np.float32) - colours) * share.clip(0, 1)[..., None])


def _eye(colours: Floats, along: float, down: float, radius: float, iris: Floats) -> Floats:
    distance = np.hypot(_ALONG - along, _DOWN - down) / radius
    colours = _mix(colours, iris, 4 * (1.15 - distance))
    pupil = np.full(3, 12)
    return _mix(colours, pupil, 5 * (0.8 - distance))


def _girth_at(girth: Floats, along: float) -> float:
    return float(girth[0, int((1 - along) * _LENGTH)])


class _Fin(NamedTuple):
    start: float
    base: float
    side: int
    height: float


def _side_fins(chance: Chance, depth: float, end: float, girth: Floats) -> Floats:
    span = depth * chance.uniform(0.6, 1.15) + 0.015
    fork = chance.uniform(-0.02, 0.1)
    stalk = _girth_at(girth, end) * depth
    fins = _polygon([(end - 0.03, -stalk), (0.98, -span), (0.97 - fork, 0), (0.98, span), (end - 0.03, stalk)])

    dorsal_base = chance.uniform(0.12, 0.2) if chance.happens(0.6) else chance.uniform(0.3, 0.45)
    dorsal = _Fin(start=chance.uniform(0.28, 0.4), base=dorsal_base, side=_BACK, height=chance.uniform(0.01, 0.075))
    adipose = _Fin(start=0.7, base=0.05, side=_BACK, height=chance.uniform(0, 0.03))
    anal = _Fin(start=chance.uniform(0.6, 0.66), base=0.11, side=_BELLY, height=chance.uniform(0.02, 0.065))
    pelvic = _Fin(start=chance.uniform(0.35, 0.48), base=0.07, side=_BELLY, height=chance.uniform(0.01, 0.06))
    pectoral = _Fin(start=0.2, base=0.08, side=_BELLY, height=chance.uniform(0, 0.05))
    for start, base, side, height in (dorsal, adipose, anal, pelvic, pectoral):
        front = depth * _girth_at(girth, start)
        rear = depth * _girth_at(girth, start + base)
        corners = [
            (start, 0.8 * front),
            (start + 0.05, front + height),
            (start + base + 0.02, rear + 0.4 * height),
            (start + base, 0.7 * rear),
        ]
        fins = np.maximum(fins, _polygon([(along, side * out) for along, out in corners]))
    return fins


def _skin_pattern(chance: Chance, across: Floats, silvery: bool) -> Floats:
    """A gain for each pixel, for the shine, the mottling and any spots or stripes."""
    shine = _bump(across, chance.uniform(-0.6, 0.5), chance.uniform(0.12, 0.6))
    shine *= _bump(_ALONG, chance.uniform(0.15, 0.6), chance.uniform(0.2, 0.6))
    shade = 1 + shine * chance.size(0.1, 1.8 if silvery else 0.5)
    shade += chance.clouds(_HEIGHT, _LENGTH, grain=2) * chance.uniform(0, 0.08)
    shade += chance.clouds(_HEIGHT, _LENGTH, grain=14, stretch=3) * chance.uniform(0.02, 0.18)
    if chance.happens(0.5):
        spots = (chance.clouds(_HEIGHT, _LENGTH, chance.uniform(2, 5)) - 1).clip(0, 0.5)
        spots = np.where(across < chance.uniform(-0.1, 1), spots, 0)
        shade *= 1 - spots * chance.uniform(0.5, 1.6)
    if chance.happens(0.2):
        is_barred = chance.happens(0.6)
        phase = _ALONG * chance.uniform(25, 90) if is_barred else across * chance.size(3, 12)
        shade *= 1 - np.sin(phase).clip(0) * chance.uniform(0.2, 0.7)
    return shade


def _dark_marks(chance: Chance, across: Floats, depth: float) -> list[Floats]:
    """How much each of the features that all fish share darkens each pixel."""
    lateral_line = _bump(across, -0.1, 0.05) * chance.uniform(0, 0.3)
    gill_cover = _bump(_ALONG + 0.05 * across**2, chance.uniform(0.17, 0.23), 0.008) * chance.uniform(0.1, 0.6)
    mouth = _polygon([(0, 0.004), (0.08, 0.012), (0.08, 0.018), (0, 0.01)]) * chance.uniform(0, 0.6)
    near_fin = _polygon([(0.21, 0.4 * depth), (0.33, 0.45 * depth), (0.3, 0.85 * depth)]) * chance.uniform(0, 0.6)
    rounded_edges = chance.uniform(0, 0.5) * np.minimum(abs(across), 1) ** 4
    return [lateral_line, gill_cover, mouth, near_fin, rounded_edges]


def side_view(chance: Chance) -> Pixels:
    depth = chance.uniform(0.075, 0.135) if chance.happens(0.75) else chance.uniform(0.05, 0.24)
    end = chance.uniform(0.82, 0.88)
    girth = _profile(
        widest_at=chance.uniform(0.32, 0.46),
        end=end,
        stalk=chance.uniform(0.22, 0.38),
        bluntness=chance.uniform(0.6, 1),
    )
    head_droop = chance.uniform(-0.01, 0.025) * (1 - _ALONG / 0.3).clip(0) ** 2
    across = (_DOWN - head_droop) / (depth * girth)
    body = ((1 - abs(across)) * depth * girth * _LENGTH + 0.5).clip(0, 1) * ((end + 0.02 - _ALONG) * 30).clip(0, 1)

    silvery = chance.happens(0.6)
    flank = chance.colour(90, 210, 0.06) if silvery else chance.colour(40, 190, 0.3)
    back = flank * chance.uniform(0.1, 0.8)
    belly = flank * chance.uniform(0.3, 1.5)
    colours = np.broadcast_to(flank.astype(np.float32), (*body.shape, 3))
    colours = _mix(colours, back, 0.5 - 1.6 * (across + 0.35))
    colours = _mix(colours, belly, 1.5 * (across - 0.1))
    shade = _skin_pattern(chance, across, silvery)
    for mark in _dark_marks(chance, across, depth):
        shade *= 1 - mark
    colours = colours * shade[..., None]
    colours = _eye(
        colours, along=chance.uniform(0.055, 0.08), down=-0.012, radius=chance.uniform(0.01, 0.022), iris=flank
    )

    rays = 1 + 0.1 * np.sin(40 * np.arctan2(_DOWN, _ALONG - 0.7))
    fin_colours = flank * chance.uniform(0.2, 0.9) * rays[..., None]
    fins = _side_fins(chance, depth, end, girth) * chance.uniform(0.5, 1)
    return trimmed(sprite_of(_mix(fin_colours, colours, body), 255 * np.maximum(body, fins)))


def top_view(chance: Chance) -> Pixels:
    width = chance.uniform(0.045, 0.115)
    end = chance.uniform(0.7, 0.95)
    girth = _profile(
        widest_at=chance.uniform(0.1, 0.33),
        end=end,
        stalk=chance.uniform(0.1, 0.3),
        bluntness=chance.uniform(0.4, 0.75),
    )
    if chance.happens(0.35):  # A broad head on a slim body, as catfish and larvae have.
        girth *= 1 - chance.uniform(0.2, 0.45) * ((_ALONG - 0.2) * 6).clip(0, 1)
    across = _DOWN / (width * girth)
    body = ((1 - abs(across)) * width * girth * _LENGTH + 0.5).clip(0, 1)
    opacity = body * (1 - chance.uniform(0, 0.65) * ((_ALONG - 0.45) / 0.5).clip(0, 1))

    skin = chance.colour(15, 110) if chance.happens(0.8) else chance.colour(80, 220, 0.35)
    shade = 1 + chance.uniform(-0.3, 0.9) * np.minimum(abs(across), 1) ** 2
    shade += _bump(across, chance.uniform(-0.4, 0.4), 0.25) * chance.normal(0, 0.3)
    shade += chance.clouds(_HEIGHT, _LENGTH, chance.size(3, 25)) * chance.uniform(0, 0.22)
    colours = skin.astype(np.float32) * shade[..., None]

    fins = np.zeros_like(body)
    pectoral_at = chance.uniform(0.17, 0.27)
    spread = chance.sometimes(chance.uniform(0, 0.1), probability=0.75)
    whiskers_a_side = 2 if chance.happens(0.2) else 0
    tail_flare = chance.sometimes(chance.uniform(0.01, 0.07), probability=0.4)
    for side in (-1, 1):
        fins += _paired_fin(chance, side, along=pectoral_at, out=0.85 * width, reach=spread)
        fins += _paired_fin(chance, side, along=0.48, out=0.6 * width, reach=spread * 0.4)
        fins += _polygon([(0.84, 0), (1, side * tail_flare), (0.96, 0)])
        for _ in range(whiskers_a_side):
            tip = chance.uniform(0, 0.16), side * (width + chance.uniform(0.02, 0.1))
            fins += 0.5 * _polygon([(0.03, side * width / 2), tip, (0.036, side * width / 2)])
        eye_down = side * 0.65 * width * _girth_at(girth, _EYES_AT)
        colours = _eye(colours, along=_EYES_AT, down=eye_down, radius=chance.uniform(0.008, 0.025), iris=skin)
    return trimmed(sprite_of(colours, 255 * np.maximum(opacity, fins.clip(0, 1) * chance.uniform(0.2, 0.9))))


def _paired_fin(chance: Chance, side: int, *, along: float, out: float, reach: float) -> Floats:
    """Seen from above, it leaves the body `out` from the spine, and its tip lies a further `reach` out."""
    tip = along + chance.uniform(0.03, 0.12), side * (out + reach)
    return _polygon([(along - 0.02, 0), (along, side * out), tip, (along + 0.07, side * out * 0.8)])
