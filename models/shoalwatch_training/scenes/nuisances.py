"""Things in the water that move and are not fish."""

from collections.abc import Sequence

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes import debris
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import IN_SCENERY, NOW, Scene
from shoalwatch_training.scenes.sprites import COLOURS, OPACITY, blurred, lay, recoloured, resized, sprite_of, turned

_FRACTION_BITS = 3  # OpenCV takes points between pixels as whole numbers with this many binary places.
_HIDING_COVER = 50  # Strokes of a greater mean opacity over a fish's box would hide it.
_SCRAP_SIDE = 32


def _drift(scene: Scene, place: Floats, velocity: Floats, chance: Chance, scatter: float) -> Floats:
    """Straight on since the last look, and anywhere within about `scatter` pixels before that."""
    path = place + scene.times_s[:, None] * velocity
    path[IN_SCENERY] = place + chance.normal(0, scatter, path[IN_SCENERY].shape)
    return np.asarray(path)


def _scatter(scene: Scene, sprites: Sequence[Pixels], places: Floats, velocity: Floats, chance: Chance) -> None:
    scatter = chance.size(10, 150)
    for place in places:
        sprite = chance.pick(sprites)
        if len(sprite) < 10 or scene.is_clear_of_footage_fish(place, len(sprite) / 2):
            scene.add(sprite, _drift(scene, place, velocity * chance.uniform(0.6, 1.4), chance, scatter))


def bubbles(scene: Scene, chance: Chance) -> None:
    """A plume, a curtain or a few strays. From above, they spread outwards instead of rising."""
    size = chance.size(3, 22)
    opacity = chance.uniform(0.35, 1)
    softness = chance.size(0.2, 1.2)
    kinds = [debris.bubble(chance) for _ in range(2)]
    sprites = []
    for _ in range(7):
        sprite = resized(chance.pick(kinds), size * chance.size(0.4, 1.7), plumpness=chance.uniform(0.65, 1.1))
        sprites.append(recoloured(blurred(sprite, softness), 1, opacity=opacity))
    reach = chance.size(6, 120), chance.size(30, 150)
    places = chance.uniform(0, scene.side, 2) + chance.normal(0, reach, (chance.count(4, int(900 / size)), 2))
    heading = np.array([0, -1]) if chance.happens(0.7) else chance.direction()
    _scatter(scene, sprites, places, heading * chance.size(15, 350), chance)


def particles(scene: Scene, chance: Chance) -> None:
    """Marine snow, feed, or rain on the surface. Light ones may be drawn out into streaks."""
    kind = debris.speck(chance)
    size = chance.size(2, 9)
    opacity = chance.uniform(0.3, 1)
    light = kind[..., COLOURS].mean() > 170
    streak = chance.size(2, 6) if light and chance.happens(0.3) else 1
    if streak > 1:
        size = min(size, 3)
    elif light and chance.happens(0.2):
        size *= chance.size(1, 4)
    angle = chance.uniform(0, 180)
    sprites = [turned(resized(kind, size * streak * chance.size(0.5, 1.5), 1 / streak), angle) for _ in range(4)]
    places = chance.uniform(0, scene.side, (chance.count(3, int(400 / size) + 3), 2))
    velocity = chance.direction() * chance.size(3, 200)
    _scatter(scene, [recoloured(sprite, 1, opacity=opacity) for sprite in sprites], places, velocity, chance)


def froth(scene: Scene, chance: Chance) -> None:
    """Rafts of foam that drift over the fish from an air stone."""
    kind = debris.foam(chance)
    size = chance.size(8, 35)
    kind = recoloured(kind, 1, opacity=chance.uniform(0.2, 0.6))
    sprites = [turned(resized(kind, size * chance.size(0.4, 1.8)), chance.uniform(0, 360)) for _ in range(4)]
    places = chance.normal(chance.uniform(0, scene.side, 2), chance.size(20, 90), (chance.count(3, 25), 2))
    _scatter(scene, sprites, places, chance.direction() * chance.size(10, 100), chance)


def flotsam(scene: Scene, chance: Chance) -> None:
    for _ in range(chance.count(1, 4)):
        place = chance.uniform(0, scene.side, 2)
        size = chance.size(16, 110)
        if not scene.is_clear_of_footage_fish(place, size * 0.6):
            continue
        if chance.happens(0.35):
            left, top = chance.integers(scene.side - _SCRAP_SIDE, size=2)
            texture = scene.images[-1, top : top + _SCRAP_SIDE, left : left + _SCRAP_SIDE]
            sprite = recoloured(debris.scrap(chance, texture), gain=chance.size(0.4, 1.6))
        else:
            sprite = chance.pick((debris.leaf, debris.jelly, debris.foam, debris.stick))(chance)
        sprite = resized(sprite, size, plumpness=chance.uniform(0.7, 1.2))
        sprite = turned(sprite, chance.uniform(0, 360))
        sprite = blurred(sprite, chance.size(0.2, 1.5))
        haze = chance.uniform(0, 0.6)
        sprite = recoloured(sprite, 1 - haze, haze * scene.water_at(place, size))
        velocity = chance.direction() * chance.size(2, 120)
        scene.add(sprite, _drift(scene, place, velocity, chance, scatter=chance.size(1, 200)))


def _hides_a_fish(scene: Scene, cover: Pixels) -> bool:
    for left, top, width, height in scene.boxes.astype(int):
        if cover[top : top + height + 1, left : left + width + 1].mean() > _HIDING_COVER:
            return True
    return False


def _wave_strokes(scene: Scene, strokes: Floats, swings: Floats, thickness: Sequence[int], chance: Chance) -> None:
    """Draw lines of points, each point swinging to and fro by its own x and y."""
    middle = strokes.mean((0, 1))
    colour = scene.water_at(middle, 20) * chance.size(0.25, 1.4) * np.exp(chance.normal((-0.2, 0, -0.1), 0.15))
    shades = chance.integers(130, 256, len(strokes)).tolist()
    opacity = chance.uniform(0.4, 1)
    rate = chance.size(1, 6)
    start = chance.uniform(0, 7)
    lag = np.linspace(0, chance.uniform(0, 7), strokes.shape[1])[:, None]
    sprite = sprite_of(colour, np.zeros((scene.side, scene.side)))
    for moment, time_s in enumerate(scene.times_s):
        cover = np.zeros((scene.side, scene.side), np.uint8)
        swung = strokes + swings * np.sin(start + rate * time_s - lag)
        points = (2**_FRACTION_BITS * swung).astype(np.int32)
        for line, shade, width in zip(points, shades, thickness, strict=True):
            cv2.polylines(cover, [line], False, (shade * opacity,), width, cv2.LINE_8, _FRACTION_BITS)
        sprite[..., OPACITY] = cv2.blur(cover, (2, 2))
        if moment == NOW and _hides_a_fish(scene, cover):
            return
        lay(scene.images[moment], sprite, 0, 0)


def streamer(scene: Scene, chance: Chance) -> None:
    """Weed, a rope or a hose that trails in the current: long, and thin or ragged all along."""
    heading = chance.direction()
    length = chance.size(45, 320)
    sideways = heading[::-1] * (1, -1)
    along = np.linspace(0, 1, 16)[:, None]
    curve = np.sin(along * chance.uniform(2, 9) + chance.uniform(0, 7)) * chance.uniform(0, 0.07)
    spine = chance.uniform(0, scene.side, 2) + length * (heading * (along - 0.5) + sideways * curve)
    threads = chance.count(1, 24)
    fraying = np.exp(-(((along - chance.uniform(0.3, 1)) / chance.size(0.15, 1)) ** 2)) * chance.size(0.3, 1.8)
    strokes = spine + chance.normal(0, 1, (threads, 16, 1)).cumsum(1) * fraying * sideways
    widest = max(int(length / 40 / threads**0.5), 1)
    thickness = [chance.count(1, widest) for _ in range(threads)]
    _wave_strokes(scene, strokes, sideways * along * chance.size(2, 25), thickness, chance)


def plant(scene: Scene, chance: Chance) -> None:
    """A tuft of blades from one root, or a bed of them."""
    size = chance.size(12, 90)
    blades = chance.count(4, 50)
    roots = chance.uniform(0, scene.side, 2) + chance.normal(0, (chance.size(1, 50), 3), (blades, 1, 2))
    lean = chance.normal(-np.pi / 2, 0.5)
    splay = chance.normal(0, 0.45, (blades, 1))
    curl = chance.normal(0, 0.25, (blades, 6)).cumsum(1)
    angles = lean + splay + curl
    steps = np.stack([np.cos(angles), np.sin(angles)], 2) * chance.uniform(0.4, 1, (blades, 1, 1)) * size / 6
    swings = np.linspace(0, 1, 6)[:, None] * (1, 0.2) * size * chance.uniform(0.05, 0.4)
    thickness = chance.count(1, int(size / 16) + 1)
    _wave_strokes(scene, roots + steps.cumsum(1), swings, [thickness] * blades, chance)
