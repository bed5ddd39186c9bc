"""Drawn things that are not fish."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import sprite_of, trimmed

_SIDE = 64
_Y, _X = np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j].astype(np.float32)
_RADIUS = np.hypot(_X, _Y)
_ANGLE = np.arctan2(_Y, _X)


def _inside(radius: Floats, softness: float = 0.05) -> Floats:
    """An opacity that fades to nothing just short of a radius of 1."""
    return np.asarray(255 * ((0.95 - radius) / softness).clip(0, 1))


def bubble(chance: Chance) -> Pixels:
    """A ring, a disc or a cap, with a rim that is dark against the light and a highlight."""
    flattening_below = chance.size(1, 3) if chance.happens(0.3) else 1
    radius = np.hypot(_X, _Y * np.where(_Y > 0, flattening_below, 1))
    radius *= 1 + chance.uniform(0, 0.08) * np.sin(3 * _ANGLE + chance.uniform(0, 6))
    rim = ((radius - chance.uniform(0.5, 0.85)) * 8).clip(0, 1)
    lit = (0.5 + chance.normal(0, 1.5) * _Y + chance.normal(0, 0.4)).clip(0, 1)
    x, y = chance.normal(0, 0.3, 2)
    highlight = np.exp(-((_X - x) ** 2 + (_Y - y) ** 2) / chance.size(0.01, 0.1))
    if not chance.happens(0.6):
        highlight[:] = 0
    grey = chance.uniform(170, 255) * (1 - rim) + rim * (30 + 225 * lit) + 255 * highlight
    opacity = np.maximum(np.maximum(rim, highlight), chance.uniform(0, 1))
    return trimmed(sprite_of(grey[..., None] * np.ones(3), opacity * _inside(radius)))


def speck(chance: Chance) -> Pixels:
    """A pellet, a flake or a mote out of focus. It has no head or tail."""
    radius = _RADIUS * (1.15 + chance.uniform(0, 0.2) * chance.clouds(_SIDE, _SIDE, 16))
    colour = chance.colour(190, 255, 0.04) if chance.happens(0.6) else chance.colour(20, 130, 0.3)
    return trimmed(sprite_of(colour, _inside(radius, chance.size(0.05, 0.8))))


def scrap(chance: Chance, texture: Pixels) -> Pixels:
    """A ragged piece of some picture. Without these, any pasted edge would mean a fish."""
    radius = _RADIUS * 1.25 + chance.clouds(_SIDE, _SIDE, chance.size(5, 20)) * chance.uniform(0.15, 0.45)
    return trimmed(sprite_of(cv2.resize(texture, (_SIDE, _SIDE)), _inside(np.maximum(radius, _RADIUS))))


def leaf(chance: Chance) -> Pixels:
    """Lobed or toothed, with a rib and a stalk."""
    edge = 0.62 + chance.uniform(0.08, 0.25) * np.sin(int(chance.integers(3, 12)) * _ANGLE + chance.uniform(0, 6))
    blade = _inside(np.hypot(_X, _Y * chance.uniform(1, 1.5)) / edge)
    rib = (abs(_Y) < 0.03) & (_X < 0.7)
    shade = (1 + 0.15 * chance.clouds(_SIDE, _SIDE, 8)) * np.where(rib, 0.6, 1)
    colour = np.array([0.3, chance.uniform(0.6, 1), chance.uniform(0.4, 1)]) * chance.uniform(50, 200)
    return trimmed(sprite_of(shade[..., None] * colour, np.maximum(blade, np.where(rib, 255, 0))))


def jelly(chance: Chance) -> Pixels:
    """A bell with threads that hang from it."""
    opacity = _inside(np.hypot(_X * 1.3, _Y * 1.6)).astype(np.uint8)
    bell_ends_at = chance.uniform(0, 0.3)
    opacity[bell_ends_at <= _Y] = 0
    for _ in range(chance.count(3, 14)):
        thread = np.column_stack([chance.uniform(14, 50) + chance.normal(0, 2, 5).cumsum(), np.linspace(30, 63, 5)])
        cv2.polylines(opacity, [thread.astype(np.int32)], False, (170,), 1, cv2.LINE_AA)
    return trimmed(sprite_of(chance.colour(150, 240, 0.2), opacity * (0.55 + 0.4 * _RADIUS**2)))


def foam(chance: Chance) -> Pixels:
    froth = (chance.clouds(_SIDE, _SIDE, chance.size(1.5, 4)) * 0.3 + 0.7).clip(0, 1)
    cover = _inside(np.maximum(_RADIUS * 1.2 + 0.3 * chance.clouds(_SIDE, _SIDE, 14), _RADIUS), 0.5)
    return trimmed(sprite_of(chance.colour(170, 255, 0.03), cover * froth))


def stick(chance: Chance) -> Pixels:
    """A twig, a straw or a dropping: as thick at one end as at the other."""
    opacity = np.zeros((_SIDE, _SIDE), np.uint8)
    points = np.column_stack([np.linspace(3, 61, 5), 32 + chance.normal(0, chance.uniform(0, 4), 5)]).astype(np.int32)
    cv2.polylines(opacity, [points], False, (255,), chance.count(1, 3), cv2.LINE_AA)
    for _ in range(chance.count(1, 4) - 1):
        fork = points[chance.integers(1, 4)]
        cv2.line(opacity, fork.tolist(), (fork + chance.integers(-20, 20, 2)).tolist(), (255,), 2, cv2.LINE_AA)
    return trimmed(sprite_of(chance.colour(20, 220, 0.2), opacity))
