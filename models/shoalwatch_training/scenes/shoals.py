"""Laying fish into a scene: a few strays, a tank seen from above or from the side, or a school that fills the view."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_training.scenes.anatomy import side_view, top_view
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import Scene
from shoalwatch_training.scenes.sprites import (
    SOLID,
    as_bytes,
    bent,
    blurred,
    recoloured,
    resized,
    shaded,
    sprite_of,
    turned,
)

_LARGEST_SWARM = 90
_SMALLEST_RESTING = 22
"""Among rocks and weed, a still fish that is shorter than this cannot be told from them."""


class Stock:
    """The fish that there are to lay."""

    def __init__(self, cutouts: Sequence[Pixels], chance: Chance, drawn: int) -> None:
        self.cutouts = cutouts
        self.from_side = [side_view(chance) for _ in range(drawn)]
        self.from_above = [top_view(chance) for _ in range(drawn)]

    def any_side(self, chance: Chance, length: float, real_share: float) -> Pixels:
        """A real fish is not enlarged into a blur while there is a drawn one."""
        if self.cutouts and chance.happens(real_share):
            for _ in range(6):
                cutout = chance.pick(self.cutouts)
                if length < 2.5 * cutout.shape[1]:
                    return cutout
        return chance.pick(self.from_side)


def _swim(scene: Scene, place: Floats, degrees: float, length: float, chance: Chance, resting: bool) -> Floats:
    heading = np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])
    speed = length * (chance.size(0.005, 0.1) if resting else chance.size(0.15, 4))
    path = place + scene.times_s[:, None] * (heading + chance.normal(0, 0.2, 2)) * speed
    if resting:
        path[2:] = place + chance.normal(0, length * chance.size(0.003, 0.12), path[2:].shape)
    else:
        path[2:] = chance.uniform(-0.4, 1.4, path[2:].shape) * scene.side
        if chance.happens(0.2):  # It has lingered hereabouts, and left part of itself in the scenery.
            path[3:] = place + chance.normal(0, 0.3 * length, 2) + chance.normal(0, 0.1 * length, path[3:].shape)
    return np.asarray(path)


def _in_profile(
    sprite: Pixels, length: float, plumpness: float, degrees: float, chance: Chance, turning: float = 0.2
) -> Pixels:
    """Heading that way with its back up. Some are turning towards the camera, and so look short."""
    shortening = chance.uniform(0.35, 1) if chance.happens(turning) else 1
    sprite = resized(sprite, length * shortening, plumpness / shortening)
    if length > 30 and chance.happens(0.25):
        sprite = bent(sprite, chance.uniform(0, 0.5), chance.normal(0, 0.02))
    leftward = np.cos(np.radians(degrees)) < 0
    return turned(sprite[::-1] if leftward else sprite, degrees)


def _places(scene: Scene, count: int, length: float, chance: Chance) -> Floats:
    """Anywhere, but some close beside another."""
    places = chance.uniform(-0.03, 1.03, (count, 2)) * scene.side
    company = chance.uniform(0, 0.75)
    for index in range(1, count):
        if chance.happens(company):
            places[index] = places[chance.integers(index)] + chance.direction() * length * chance.uniform(0.2, 0.7)
    return places


def _leave_ghost(scene: Scene, sprite: Pixels, chance: Chance) -> None:
    """A fish that has left, and is still in the scenery."""
    path = np.tile(chance.uniform(0, scene.side, 2), (len(scene.times_s), 1))
    scene.add(recoloured(sprite, 1, opacity=chance.uniform(0.5, 1)), path, since=2)


def strays(scene: Scene, stock: Stock, chance: Chance) -> None:
    """A few fish in real scenery, as its water would show them."""
    usual = chance.size(9, 70) if chance.happens(0.7) else chance.size(60, scene.side)
    for place in _places(scene, chance.count(1, 7 if usual < 50 else 2), usual, chance):
        length = min(usual * chance.size(0.6, 1.5), scene.side)
        water = scene.water_at(place, length / 2)
        if water.max() < 5 or not scene.is_clear_of_footage_fish(place, length * 0.45):
            continue
        degrees = chance.pick((0, 180)) + chance.normal(0, 22)
        plumpness = chance.uniform(0.45, 0.8) if chance.happens(0.25) else chance.uniform(0.85, 1.15)
        sprite = _in_profile(stock.any_side(chance, length, 0.75), length, plumpness, degrees, chance)
        own = sprite[sprite[..., 3] >= sprite[..., 3].max() // 2][::3, :3].mean(0)
        clarity = chance.uniform(0.2, 1)
        tone = water * chance.size(0.35, 1.6) * (own / own.mean().clip(1)).clip(0.5, 2) ** chance.uniform(0, 0.6)
        if chance.happens(0.12):  # As bright as the water, and of another colour.
            hue = chance.colour(60, 160, tint=0.5)
            tone, clarity = hue * water.mean() / hue.mean(), max(clarity, 0.6)
        sprite = recoloured(sprite, clarity, water + clarity * (tone - water - own))
        sprite = blurred(sprite, chance.size(0.3, 0.7 + length / 80))
        if chance.happens(0.12):
            _leave_ghost(scene, sprite, chance)
            continue
        resting = length > _SMALLEST_RESTING and clarity > 0.4 and chance.happens(0.2)
        scene.add_fish(sprite, _swim(scene, place, degrees, length, chance, resting))


def tank(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish of one kind and about one size against a floor or a wall, often with their shadows on it."""
    from_above = chance.happens(0.68)
    usual = chance.size(14, 50) if chance.happens(0.4) else chance.size(45, scene.side)
    usual = usual if from_above else max(usual, chance.size(30, 1.4 * scene.side))
    kind = chance.pick(stock.from_above) if from_above else stock.any_side(chance, usual, 0.45)
    count = chance.count(2 if usual < 100 else 1, min(max(int(1.6 * (scene.side / usual) ** 2), 4), 60))
    floor = scene.water_at(np.full(2, scene.side / 2), scene.side)
    clarity = 1.0 if chance.happens(0.45) else chance.uniform(0.25, 1)
    lamp = (floor / floor.mean().clip(1)) ** chance.uniform(0, 1)
    resting_share = chance.pick((0, 0, 0.15, 0.5, 1))
    mixed, softness = chance.happens(0.2), chance.size(0.25, 0.8 + usual / 100)
    current, disorder = chance.uniform(0, 360), chance.size(15, 300)
    paleness = chance.uniform(0.5, 0.9) * chance.happens(0.2)  # Albino and white kinds, alone or among dark ones.
    pale_share, pallor = chance.pick((0.3, 1)), np.minimum(floor.mean() + chance.uniform(30, 130) * lamp, 255)
    fish = []
    for place in _places(scene, count, usual, chance):
        length = usual * chance.size(0.75, 1.25)
        if from_above:
            degrees = chance.normal(current, disorder)
            sprite = resized(chance.pick(stock.from_above) if mixed else kind, length, chance.uniform(0.85, 1.15))
            turn = chance.normal(0, 1.4 if chance.happens(0.25) else 0.4)
            sprite = turned(bent(sprite, float(np.clip(turn, -3, 3)), chance.normal(0, 0.05)), degrees)
        else:
            degrees = chance.pick((0, 180)) + chance.normal(0, 20)
            sprite = _in_profile(kind, length, chance.uniform(0.85, 1.15), degrees, chance)
        own_clarity = clarity * chance.uniform(0.75, 1)
        if chance.happens(pale_share):
            sprite = recoloured(sprite, 1 - paleness, paleness * pallor)
        sprite = blurred(recoloured(sprite, own_clarity * lamp, (1 - own_clarity) * floor), softness)
        fish.append((sprite, _swim(scene, place, degrees, length, chance, chance.happens(resting_share))))
    if chance.happens(0.5):
        _cast_shadows(scene, fish, usual, clarity, softness, chance)
    if chance.happens(0.2):
        _leave_ghost(scene, fish[0][0], chance)
    for sprite, path in fish:
        scene.add_fish(sprite, path)


def swarm(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Many small fish from above, side by side in a current, some deeper or faster and so less sharp."""
    usual = chance.size(20, 75)
    is_solid = chance.happens(0.55)  # Dark and sharp, so that those that touch run together.
    count = min(int(chance.size(0.8, 4) * (1.4 if is_solid else 1) * (scene.side / usual) ** 2), _LARGEST_SWARM)
    floor = scene.water_at(np.full(2, scene.side / 2), scene.side)
    kind, slimness = chance.pick(stock.from_above), chance.uniform(0.75, 1.15)
    clarity, softness = chance.uniform(0.6, 1), chance.size(0.3, 0.3 + usual / 30)
    if is_solid:
        slimness, softness = 1.15 * slimness, min(softness, 0.6)
        kind = sprite_of(kind[..., :3] * chance.uniform(0.4, 1), kind[..., 3] * chance.uniform(1, 2.5))
    current, disorder = chance.uniform(0, 360), chance.size(6, 90)
    centre, reach = chance.uniform(0.2, 0.8, 2) * scene.side, chance.size(0.16, 0.5) * scene.side
    lingers = chance.happens(0.5)  # The crowd has been here a while, and has smudged the scenery.
    for place in chance.normal(centre, reach, (count, 2)):
        length, degrees = usual * chance.size(0.7, 1.25), chance.normal(current, disorder)
        sprite = resized(kind, length, slimness)
        if chance.happens(0.5):
            sprite = bent(sprite, chance.normal(0, 0.4), chance.normal(0, 0.04))
        own_clarity = 1 if is_solid else clarity * chance.uniform(0.7, 1)
        sprite = recoloured(turned(sprite, degrees), floor / floor.max().clip(1), opacity=own_clarity)
        sprite = blurred(sprite, softness * chance.uniform(0.7, 1.2))
        path = _swim(scene, place, degrees, length, chance, chance.happens(0.1))
        if lingers:
            path[2:] = chance.normal(centre, reach, path[2:].shape)
        scene.add_fish(sprite, path)


def pond(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish from above in stained water. They may be as dark as it is, and differ only in having less of its tint."""
    usual = chance.size(38, 120)
    water = scene.water_at(np.full(2, scene.side / 2), scene.side)
    kind, plumpness = chance.pick(stock.from_above), chance.uniform(0.9, 1.5)
    skin = max(kind[kind[..., 3] > SOLID][:, :3].mean(), 1)
    current, disorder = chance.uniform(0, 360), chance.size(25, 200)
    count = min(int(chance.size(0.7, 4) * (scene.side / usual) ** 2) + 2, 20)
    usual_tone = chance.size(0.5, 1.4)
    for place in _places(scene, count, usual, chance):
        length, degrees = usual * chance.size(0.8, 1.2), chance.normal(current, disorder)
        sprite = turned(bent(resized(kind, length, plumpness), chance.normal(0, 0.5), chance.normal(0, 0.04)), degrees)
        shade = chance.size(1.5, 3) if chance.happens(0.12) else usual_tone * chance.size(0.8, 1.2)
        tone = shade * water.mean() / skin
        clarity = chance.uniform(0.45, 1)
        sprite = blurred(recoloured(sprite, clarity * tone, (1 - clarity) * water), length * chance.size(0.008, 0.03))
        path = _swim(scene, place, degrees, length / 2, chance, resting=False)
        if chance.happens(0.5):  # They circle, so that one or another has mostly been here.
            path[2:] = place + chance.normal(0, 0.3 * length, path[2:].shape)
        scene.add_fish(sprite, path)


def mirror_edge(scene: Scene, chance: Chance) -> None:
    """The surface or a wall mirrors the strip beside it, more faintly, and what lay beyond it is gone."""
    turns, depth = chance.pick((0, 0, 1, 2, 3)), int(chance.uniform(0.12, 0.35) * scene.side)
    strength, ink = chance.uniform(0.3, 0.75), chance.colour(20, 250)
    scene.settle_labels()
    beyond = np.zeros((scene.side, scene.side), bool)
    np.rot90(beyond, turns)[:depth] = True
    covered = np.array([beyond[region(box)].mean() for box in scene.boxes])
    if ((covered > 0.15) & (covered < 0.9)).any():
        return
    scene.boxes = scene.boxes[covered <= 0.15]
    water, seam = scene.water_at(np.full(2, scene.side / 2), scene.side) * chance.uniform(0.7, 1.2), chance.count(1, 3)
    for image in np.rot90(scene.images, turns, (1, 2)):
        image[:depth] = as_bytes(water + strength * (image[depth : 2 * depth][::-1] - water))
        image[depth - seam : depth] = as_bytes((image[depth - seam : depth] + ink) / 2)


def _cast_shadows(
    scene: Scene, fish: Sequence[tuple[Pixels, Floats]], length: float, clarity: float, softness: float, chance: Chance
) -> None:
    """A shadow is fainter than its fish and softer, and has none of its colour or markings."""
    offset = chance.direction() * min(length * chance.size(0.12, 1.4), 60)
    sigma = softness + chance.size(0.5, 1.2 + length / 30)
    for sprite, path in fish:
        pixels = sprite[sprite[..., 3] >= sprite[..., 3].max() // 2][:, :3]
        darkness = 1 - pixels.mean() / max(scene.water_at(path[0], length).mean(), 1)
        depth = chance.uniform(0.35, 0.75) * (darkness if darkness > 0.25 else 0.5 * clarity)
        shadow = blurred(recoloured(sprite, 0, opacity=depth), sigma)
        scene.add(shadow, path + offset * chance.uniform(0.7, 1.3))


def school(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish behind fish, fading with distance, as from inside a pen. Only the nearer ones can be labelled."""
    nearest = chance.uniform(50, scene.side)
    farthest = nearest / chance.uniform(1.8, 4)
    count = min(int(chance.size(0.4, 4) * scene.side**2 / (nearest * farthest)) + 3, 55)
    lengths = np.sort([chance.size(farthest, nearest) for _ in range(count)])
    if chance.happens(0.25):  # One passes the lens. Its head and its fins are not fish of their own.
        lengths = np.append(lengths, chance.size(0.9, 1.9) * scene.side)
    heading, disorder = chance.pick((0, 180)) + chance.normal(0, 12), chance.size(3, 28)
    murk, glare, streak = chance.uniform(0.2, 1.0), chance.size(0.8, 2.8), chance.size(0.1, 3)
    turning, softness = chance.pick((0.05, 0.3, 0.8)), chance.size(0.4, 2)
    real_share, slimming = chance.pick((0, 0.3, 0.9)), chance.uniform(0.65, 1)
    water = scene.water_at(np.full(2, scene.side / 2), scene.side)
    lamplit = chance.happens(0.55)
    for length in lengths.tolist():
        place = (0.5 + chance.uniform(-1, 1, 2) * (0.6 if length <= nearest else 0.3)) * scene.side
        degrees = chance.normal(heading, disorder) + 180 * chance.happens(0.06)
        kind = stock.any_side(chance, length, real_share)
        plumpness = min(slimming * 0.42 * kind.shape[1] / kind.shape[0], 1.15) * chance.uniform(0.85, 1.15)
        if lamplit:
            kind = shaded(resized(kind, min(length, kind.shape[1])), chance.normal(0.5, 0.7), chance.normal(0.5, 0.7))
        sprite = _in_profile(kind, length, plumpness, degrees, chance, turning)
        clarity = float(np.exp(-murk * max(nearest / length - 0.8, 0.1)))
        tint = (water / water.max().clip(1)).clip(0.02) ** (1 - 0.85 * clarity * chance.random())
        light = tint * glare * chance.size(0.45, 1.6) * (0.5 + water.max() / 250)
        veil = 1 - clarity * (chance.uniform(0.1, 0.6) if lamplit else 1)  # A lamp adds to the light of the water.
        light *= clarity * (chance.size(0.1, 1.2) if lamplit else 1)
        sprite = recoloured(sprite, light, veil * scene.water_at(place, length))
        sprite = blurred(sprite, softness + (1 - clarity) * chance.uniform(0, 1.3), streak * length / 100)
        path = _swim(scene, place, degrees, length / 2, chance, resting=False)
        path[2:] = chance.uniform(0, scene.side, path[2:].shape)
        scene.add_fish(sprite, path, labelled=clarity > 0.15)
