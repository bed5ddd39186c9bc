"""Drawn fish. The labelled sets have few slender, silvery or overhead ones, and those are what farms keep."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.sprites import sprite_of, trimmed

_LENGTH, _HEIGHT = 256, 176
_ALONG = np.linspace(1, 0, _LENGTH, dtype=np.float32)[None]
"""From the snout, which is on the right, in lengths."""
_DOWN = ((np.arange(_HEIGHT, dtype=np.float32) - _HEIGHT / 2) / _LENGTH)[:, None]


def _pixels(points: list[tuple[float, float]]) -> Pixels:
    return np.array([((1 - along) * _LENGTH, _HEIGHT / 2 + down * _LENGTH) for along, down in points], np.int32)


def _shape(points: list[tuple[float, float]]) -> Floats:
    return cv2.fillPoly(np.zeros((_HEIGHT, _LENGTH), np.uint8), [_pixels(points)], (255,), cv2.LINE_AA) / np.float32(
        255
    )


def _bump(values: Floats, centre: float, width: float) -> Floats:
    return np.asarray(np.exp(-(((values - centre) / width) ** 2)))


def _profile(widest_at: float, end: float, stalk: float, bluntness: float) -> Floats:
    """The body's girth along its length, from 0 at the snout through 1 to `stalk` where the tail fin starts."""
    front = (1 - (1 - (_ALONG / widest_at).clip(0, 1)) ** 2) ** bluntness
    rear = (
        stalk + (1 - stalk) * np.cos(((_ALONG - widest_at) / (end - widest_at)).clip(0, 1) * np.pi / 2).clip(0) ** 1.4
    )
    return np.asarray(np.where(widest_at > _ALONG, front, rear) + 1e-3, np.float32)


def _mix(colours: Floats, colour: Floats, share: Floats) -> Floats:
    return np.asarray(colours + (colour.astype(np.float32) - colours) * share.clip(0, 1)[..., None])


def _eye(colours: Floats, along: float, down: float, radius: float, iris: Floats) -> Floats:
    distance = np.hypot(_ALONG - along, _DOWN - down) / radius
    return _mix(_mix(colours, iris, 4 * (1.15 - distance)), np.full(3, 12), 5 * (0.8 - distance))


def _side_fins(chance: Chance, depth: float, end: float, girth: Floats) -> Floats:
    span, fork = depth * chance.uniform(0.6, 1.15) + 0.015, chance.uniform(-0.02, 0.1)
    stalk = float(girth[0, int((1 - end) * _LENGTH)]) * depth
    fins = _shape([(end - 0.03, -stalk), (0.98, -span), (0.97 - fork, 0), (0.98, span), (end - 0.03, stalk)])
    dorsal = chance.uniform(0.12, 0.2) if chance.happens(0.6) else chance.uniform(0.3, 0.45)
    for start, base, side, height in (
        (chance.uniform(0.28, 0.4), dorsal, -1, chance.uniform(0.01, 0.075)),
        (0.7, 0.05, -1, chance.uniform(0, 0.03)),
        (chance.uniform(0.6, 0.66), 0.11, 1, chance.uniform(0.02, 0.065)),
        (chance.uniform(0.35, 0.48), 0.07, 1, chance.uniform(0.01, 0.06)),
        (0.2, 0.08, 1, chance.uniform(0, 0.05)),
    ):
        first, last = (depth * float(girth[0, int((1 - at) * _LENGTH)]) for at in (start, start + base))
        corners = [(start, 0.8 * first), (start + 0.05, first + height), (start + base + 0.02, last + 0.4 * height)]
        fins = np.maximum(fins, _shape([(at, side * out) for at, out in [*corners, (start + base, 0.7 * last)]]))
    return fins


def side_view(chance: Chance) -> Pixels:
    depth = chance.uniform(0.075, 0.135) if chance.happens(0.75) else chance.uniform(0.05, 0.24)
    end = chance.uniform(0.82, 0.88)
    girth = _profile(chance.uniform(0.32, 0.46), end, chance.uniform(0.22, 0.38), chance.uniform(0.6, 1))
    across = (_DOWN - chance.uniform(-0.01, 0.025) * (1 - _ALONG / 0.3).clip(0) ** 2) / (depth * girth)
    body = ((1 - abs(across)) * depth * girth * _LENGTH + 0.5).clip(0, 1) * ((end + 0.02 - _ALONG) * 30).clip(0, 1)

    silvery = chance.happens(0.6)
    flank = chance.colour(90, 210, 0.06) if silvery else chance.colour(40, 190, 0.3)
    back = flank * chance.uniform(0.1, 0.8)
    colours = _mix(np.broadcast_to(flank.astype(np.float32), (*body.shape, 3)), back, 0.5 - 1.6 * (across + 0.35))
    colours = _mix(colours, flank * chance.uniform(0.3, 1.5), 1.5 * (across - 0.1))
    shine = _bump(across, chance.uniform(-0.6, 0.5), chance.uniform(0.12, 0.6))
    shine *= _bump(_ALONG, chance.uniform(0.15, 0.6), chance.uniform(0.2, 0.6))
    shade = 1 + shine * chance.size(0.1, 1.8 if silvery else 0.5)
    shade += chance.clouds(_HEIGHT, _LENGTH, 2) * chance.uniform(0, 0.08)
    shade += chance.clouds(_HEIGHT, _LENGTH, 14, 3) * chance.uniform(0.02, 0.18)
    if chance.happens(0.5):
        spots = (chance.clouds(_HEIGHT, _LENGTH, chance.uniform(2, 5)) - 1).clip(0, 0.5)
        shade *= 1 - spots * (across < chance.uniform(-0.1, 1)) * chance.uniform(0.5, 1.6)
    if chance.happens(0.2):
        stripes = (
            np.sin(_ALONG * chance.uniform(25, 90)) if chance.happens(0.6) else np.sin(across * chance.size(3, 12))
        )
        shade *= 1 - stripes.clip(0) * chance.uniform(0.2, 0.7)
    shade *= 1 - _bump(across, -0.1, 0.05) * chance.uniform(0, 0.3)  # The lateral line.
    shade *= 1 - _bump(_ALONG + 0.05 * across**2, chance.uniform(0.17, 0.23), 0.008) * chance.uniform(0.1, 0.6)
    shade *= 1 - _shape([(0, 0.004), (0.08, 0.012), (0.08, 0.018), (0, 0.01)]) * chance.uniform(0, 0.6)
    shade *= 1 - _shape([(0.21, 0.4 * depth), (0.33, 0.45 * depth), (0.3, 0.85 * depth)]) * chance.uniform(0, 0.6)
    shade *= 1 - chance.uniform(0, 0.5) * np.minimum(abs(across), 1) ** 4
    colours = _eye(colours * shade[..., None], chance.uniform(0.055, 0.08), -0.012, chance.uniform(0.01, 0.022), flank)

    rays = 1 + 0.1 * np.sin(40 * np.arctan2(_DOWN, _ALONG - 0.7))
    colours = _mix(flank * chance.uniform(0.2, 0.9) * rays[..., None], colours, body)
    fins = _side_fins(chance, depth, end, girth) * chance.uniform(0.5, 1)
    return trimmed(sprite_of(colours, 255 * np.maximum(body, fins)))


def top_view(chance: Chance) -> Pixels:
    width = chance.uniform(0.045, 0.115)
    end = chance.uniform(0.7, 0.95)
    girth = _profile(chance.uniform(0.1, 0.33), end, chance.uniform(0.1, 0.3), chance.uniform(0.4, 0.75))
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
    pectoral, spread = chance.uniform(0.17, 0.27), chance.uniform(0, 0.1) * chance.happens(0.75)
    whiskered, flare = chance.happens(0.2), chance.uniform(0.01, 0.07) * chance.happens(0.4)
    for side in (-1, 1):
        for at, reach, out in ((pectoral, spread, 0.85 * width), (0.48, spread * 0.4, 0.6 * width)):
            tip = at + chance.uniform(0.03, 0.12), side * (out + reach)
            fins += _shape([(at - 0.02, 0), (at, side * out), tip, (at + 0.07, side * out * 0.8)])
        fins += _shape([(0.84, 0), (1, side * flare), (0.96, 0)])
        for _ in range(2 * whiskered):
            tip = chance.uniform(0, 0.16), side * (width + chance.uniform(0.02, 0.1))
            fins += 0.5 * _shape([(0.03, side * width / 2), tip, (0.036, side * width / 2)])
        colours = _eye(colours, 0.07, side * 0.65 * width * float(girth[0, -18]), chance.uniform(0.008, 0.025), skin)
    return trimmed(sprite_of(colours, 255 * np.maximum(opacity, fins.clip(0, 1) * chance.uniform(0.2, 0.9))))
