"""Laying fish into a drawn tank or pond, with their shadows and reflections.

The fish of one scene head along a `current`, from which each differs by about `disorder` degrees. `clarity` is the
share of a fish's contrast that the water leaves, and `softness` is its blur in pixels.
"""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import region
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import IN_SCENERY, NOW, Scene
from shoalwatch_training.scenes.sprites import (
    COLOURS,
    OPACITY,
    SOLID,
    as_bytes,
    bent,
    blurred,
    core_colours,
    recoloured,
    resized,
    sprite_of,
    turned,
)
from shoalwatch_training.scenes.stock import Stock
from shoalwatch_training.scenes.swimming import in_profile, leave_ghost, shoal_places, swim_path

_FULLEST_TANK = 60
_FULLEST_POND = 20
_LARGEST_SWARM = 90


def tank(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish of one kind and about one size against a floor or a wall, often with their shadows on it."""
    from_above = chance.happens(0.68)
    usual_length = chance.size(14, 50) if chance.happens(0.4) else chance.size(45, scene.side)
    if not from_above:
        usual_length = max(usual_length, chance.size(30, 1.4 * scene.side))
    kind = chance.pick(stock.from_above) if from_above else stock.any_side(chance, usual_length, real_share=0.45)
    fewest = 2 if usual_length < 100 else 1
    most = int(np.clip(1.6 * (scene.side / usual_length) ** 2, 4, _FULLEST_TANK))
    count = chance.count(fewest, most)
    floor = scene.mean_colour()
    clarity = 1.0 if chance.happens(0.45) else chance.uniform(0.25, 1)
    lamp = (floor / floor.mean().clip(1)) ** chance.uniform(0, 1)
    resting_share = chance.pick((0, 0, 0.15, 0.5, 1))
    mixed = chance.happens(0.2)
    softness = chance.size(0.25, 0.8 + usual_length / 100)
    current = chance.uniform(0, 360)
    disorder = chance.size(15, 300)
    fish = []
    for place in shoal_places(scene, count, usual_length, chance):
        length = usual_length * chance.size(0.75, 1.25)
        if from_above:
            degrees = chance.normal(current, disorder)
            own_kind = chance.pick(stock.from_above) if mixed else kind
            sprite = _seen_from_above(own_kind, length, degrees, chance)
        else:
            degrees = chance.pick((0, 180)) + chance.normal(0, 20)
            sprite = in_profile(kind, length, chance.uniform(0.85, 1.15), degrees, chance)
        own_clarity = clarity * chance.uniform(0.75, 1)
        sprite = blurred(recoloured(sprite, own_clarity * lamp, (1 - own_clarity) * floor), softness)
        path = swim_path(scene, place, degrees, length, chance, resting=chance.happens(resting_share))
        fish.append((sprite, path))
    if chance.happens(0.5):
        _cast_shadows(scene, fish, chance, length=usual_length, clarity=clarity, softness=softness)
    if chance.happens(0.2):
        first_sprite, _ = fish[0]
        leave_ghost(scene, first_sprite, chance)
    for sprite, path in fish:
        scene.add_fish(sprite, path)


def _seen_from_above(kind: Pixels, length: float, degrees: float, chance: Chance) -> Pixels:
    sprite = resized(kind, length, plumpness=chance.uniform(0.85, 1.15))
    is_turning_sharply = chance.happens(0.25)
    turn = chance.normal(0, 1.4 if is_turning_sharply else 0.4)
    sprite = bent(sprite, float(np.clip(turn, -3, 3)), wave=chance.normal(0, 0.05))
    return turned(sprite, degrees)


def swarm(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Many small fish from above, side by side in a current, some deeper or faster and so less sharp."""
    usual_length = chance.size(20, 75)
    is_solid = chance.happens(0.55)  # Dark and sharp, so that those that touch run together.
    crowding = chance.size(0.8, 4)
    if is_solid:
        crowding *= 1.4
    count = min(int(crowding * (scene.side / usual_length) ** 2), _LARGEST_SWARM)
    floor = scene.mean_colour()
    kind = chance.pick(stock.from_above)
    slimness = chance.uniform(0.75, 1.15)
    clarity = chance.uniform(0.6, 1)
    softness = chance.size(0.3, 0.3 + usual_length / 30)
    if is_solid:
        slimness = 1.15 * slimness
        softness = min(softness, 0.6)
        kind = sprite_of(kind[..., COLOURS] * chance.uniform(0.4, 1), kind[..., OPACITY] * chance.uniform(1, 2.5))
    current = chance.uniform(0, 360)
    disorder = chance.size(6, 90)
    centre = chance.uniform(0.2, 0.8, 2) * scene.side
    reach = chance.size(0.16, 0.5) * scene.side
    lingers = chance.happens(0.5)  # The crowd has been here a while, and has smudged the scenery.
    for place in chance.normal(centre, reach, (count, 2)):
        length = usual_length * chance.size(0.7, 1.25)
        degrees = chance.normal(current, disorder)
        sprite = resized(kind, length, slimness)
        if chance.happens(0.5):
            sprite = bent(sprite, turn=chance.normal(0, 0.4), wave=chance.normal(0, 0.04))
        own_clarity = 1 if is_solid else clarity * chance.uniform(0.7, 1)
        sprite = recoloured(turned(sprite, degrees), floor / floor.max().clip(1), opacity=own_clarity)
        sprite = blurred(sprite, softness * chance.uniform(0.7, 1.2))
        path = swim_path(scene, place, degrees, length, chance, resting=chance.happens(0.1))
        if lingers:
            path[IN_SCENERY] = chance.normal(centre, reach, path[IN_SCENERY].shape)
        scene.add_fish(sprite, path)


def pond(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish from above in stained water. They may be as dark as it is, and differ only in having less of its tint."""
    usual_length = chance.size(38, 120)
    water = scene.mean_colour()
    kind = chance.pick(stock.from_above)
    plumpness = chance.uniform(0.9, 1.5)
    skin = max(kind[kind[..., OPACITY] > SOLID][:, COLOURS].mean(), 1)
    current = chance.uniform(0, 360)
    disorder = chance.size(25, 200)
    count = min(int(chance.size(0.7, 4) * (scene.side / usual_length) ** 2) + 2, _FULLEST_POND)
    usual_tone = chance.size(0.5, 1.4)
    for place in shoal_places(scene, count, usual_length, chance):
        length = usual_length * chance.size(0.8, 1.2)
        degrees = chance.normal(current, disorder)
        sprite = bent(resized(kind, length, plumpness), turn=chance.normal(0, 0.5), wave=chance.normal(0, 0.04))
        sprite = turned(sprite, degrees)
        shade = chance.size(1.5, 3) if chance.happens(0.12) else usual_tone * chance.size(0.8, 1.2)
        tone = shade * water.mean() / skin
        clarity = chance.uniform(0.45, 1)
        sprite = blurred(recoloured(sprite, clarity * tone, (1 - clarity) * water), length * chance.size(0.008, 0.03))
        path = swim_path(scene, place, degrees, length / 2, chance, resting=False)
        if chance.happens(0.5):  # They circle, so that one or another has mostly been here.
            path[IN_SCENERY] = place + chance.normal(0, 0.3 * length, path[IN_SCENERY].shape)
        scene.add_fish(sprite, path)


def mirror_edge(scene: Scene, chance: Chance) -> None:
    """The surface or a wall mirrors the strip beside it, more faintly, and what lay beyond it is gone."""
    turns = chance.pick((0, 0, 1, 2, 3))
    depth = int(chance.uniform(0.12, 0.35) * scene.side)
    strength = chance.uniform(0.3, 0.75)
    ink = chance.colour(20, 250)
    scene.settle_labels()
    beyond = np.zeros((scene.side, scene.side), bool)
    np.rot90(beyond, turns)[:depth] = True
    covered = np.array([beyond[region(box)].mean() for box in scene.boxes])
    is_spared = covered <= 0.15
    is_gone = covered >= 0.9
    if not (is_spared | is_gone).all():
        return
    scene.boxes = scene.boxes[is_spared]
    water = scene.mean_colour() * chance.uniform(0.7, 1.2)
    seam = chance.count(1, 3)
    for image in np.rot90(scene.images, turns, (1, 2)):
        reflection = image[depth : 2 * depth][::-1]
        image[:depth] = as_bytes(water + strength * (reflection - water))
        image[depth - seam : depth] = as_bytes((image[depth - seam : depth] + ink) / 2)


def _cast_shadows(
    scene: Scene,
    fish: Sequence[tuple[Pixels, Floats]],
    chance: Chance,
    *,
    length: float,
    clarity: float,
    softness: float,
) -> None:
    """A shadow is fainter than its fish and softer, and has none of its colour or markings."""
    offset = chance.direction() * min(length * chance.size(0.12, 1.4), 60)
    sigma = softness + chance.size(0.5, 1.2 + length / 30)
    for sprite, path in fish:
        darkness = 1 - core_colours(sprite).mean() / max(scene.water_at(path[NOW], length).mean(), 1)
        depth = chance.uniform(0.35, 0.75) * (darkness if darkness > 0.25 else 0.5 * clarity)
        shadow = blurred(recoloured(sprite, 0, opacity=depth), sigma)
        scene.add(shadow, path + offset * chance.uniform(0.7, 1.3))
