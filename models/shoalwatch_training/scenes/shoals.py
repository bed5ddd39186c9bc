"""Laying fish into open water: a few strays, or a school that fills the view."""

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import IN_SCENERY, Scene
from shoalwatch_training.scenes.sprites import blurred, core_colours, recoloured, resized, shaded
from shoalwatch_training.scenes.stock import Stock
from shoalwatch_training.scenes.swimming import in_profile, leave_ghost, shoal_places, swim_path

_LARGEST_SCHOOL = 55
_SMALLEST_RESTING = 22
"""Among rocks and weed, a still fish that is shorter than this cannot be told from them."""


def _through_water(sprite: Pixels, water: Floats, chance: Chance) -> tuple[Pixels, float]:
    """A fish faded into water of that colour, and its clarity: the share of its contrast that is left."""
    own = core_colours(sprite)[::3].mean(0)
    own_hue = (own / own.mean().clip(1)).clip(0.5, 2)
    clarity = chance.uniform(0.2, 1)
    tone = water * chance.size(0.35, 1.6) * own_hue ** chance.uniform(0, 0.6)
    return recoloured(sprite, clarity, water + clarity * (tone - water - own)), clarity


def strays(scene: Scene, stock: Stock, chance: Chance) -> None:
    """A few fish in real scenery, as its water would show them."""
    usual_length = chance.size(9, 70) if chance.happens(0.7) else chance.size(60, scene.side)
    most = 7 if usual_length < 50 else 2
    for place in shoal_places(scene, chance.count(1, most), usual_length, chance):
        length = min(usual_length * chance.size(0.6, 1.5), scene.side)
        water = scene.water_at(place, length / 2)
        if water.max() < 5 or not scene.is_clear_of_footage_fish(place, length * 0.45):
            continue
        degrees = chance.pick((0, 180)) + chance.normal(0, 22)
        plumpness = chance.uniform(0.45, 0.8) if chance.happens(0.25) else chance.uniform(0.85, 1.15)
        sprite = in_profile(stock.any_side(chance, length, real_share=0.75), length, plumpness, degrees, chance)
        sprite, clarity = _through_water(sprite, water, chance)
        sprite = blurred(sprite, chance.size(0.3, 0.7 + length / 80))
        if chance.happens(0.12):
            leave_ghost(scene, sprite, chance)
            continue
        resting = length > _SMALLEST_RESTING and clarity > 0.4 and chance.happens(0.2)
        scene.add_fish(sprite, swim_path(scene, place, degrees, length, chance, resting=resting))


def school(scene: Scene, stock: Stock, chance: Chance) -> None:
    """Fish behind fish, fading with distance, as from inside a pen. Only the nearer ones can be labelled."""
    # The fish are all of about one size, so a length in the picture stands for a distance.
    nearest = chance.uniform(50, scene.side)
    farthest = nearest / chance.uniform(1.8, 4)
    count = min(int(chance.size(0.4, 4) * scene.side**2 / (nearest * farthest)) + 3, _LARGEST_SCHOOL)
    lengths = np.sort([chance.size(farthest, nearest) for _ in range(count)])
    if chance.happens(0.25):  # One passes the lens. Its head and its fins are not fish of their own.
        lengths = np.append(lengths, chance.size(0.9, 1.9) * scene.side)
    heading = chance.pick((0, 180)) + chance.normal(0, 12)
    disorder = chance.size(3, 28)
    murk = chance.uniform(0.2, 1.0)
    glare = chance.size(0.8, 2.8)
    streak = chance.size(0.1, 3)
    turning = chance.pick((0.05, 0.3, 0.8))
    softness = chance.size(0.4, 2)
    real_share = chance.pick((0, 0.3, 0.9))
    slimming = chance.uniform(0.65, 1)
    water = scene.mean_colour()
    lamplit = chance.happens(0.55)
    for length in lengths.tolist():
        reach = 0.6 if length <= nearest else 0.3
        place = (0.5 + chance.uniform(-1, 1, 2) * reach) * scene.side
        degrees = chance.normal(heading, disorder)
        if chance.happens(0.06):  # It swims against the rest.
            degrees += 180
        kind = stock.any_side(chance, length, real_share)
        kind_depth, kind_length = kind.shape[:2]
        plumpness = min(slimming * 0.42 * kind_length / kind_depth, 1.15) * chance.uniform(0.85, 1.15)
        if lamplit:
            kind = resized(kind, min(length, kind_length))
            kind = shaded(kind, rightward=chance.normal(0.5, 0.7), downward=chance.normal(0.5, 0.7))
        sprite = in_profile(kind, length, plumpness, degrees, chance, turning)
        clarity = float(np.exp(-murk * max(nearest / length - 0.8, 0.1)))
        light, veil = _lighting(water, chance, clarity=clarity, glare=glare, lamplit=lamplit)
        sprite = recoloured(sprite, light, veil * scene.water_at(place, length))
        sprite = blurred(sprite, softness + (1 - clarity) * chance.uniform(0, 1.3), streak * length / 100)
        path = swim_path(scene, place, degrees, length / 2, chance, resting=False)
        path[IN_SCENERY] = chance.uniform(0, scene.side, path[IN_SCENERY].shape)
        scene.add_fish(sprite, path, labelled=clarity > 0.15)


def _lighting(water: Floats, chance: Chance, *, clarity: float, glare: float, lamplit: bool) -> tuple[Floats, float]:
    """The gain on each colour of a fish in a school, and the share of the water's colour that veils it."""
    tint = (water / water.max().clip(1)).clip(0.02) ** (1 - 0.85 * clarity * chance.random())
    light = tint * glare * chance.size(0.45, 1.6) * (0.5 + water.max() / 250)
    if not lamplit:
        return light * clarity, 1 - clarity
    veil = 1 - clarity * chance.uniform(0.1, 0.6)  # A lamp adds to the light of the water.
    return light * (clarity * chance.size(0.1, 1.2)), veil
