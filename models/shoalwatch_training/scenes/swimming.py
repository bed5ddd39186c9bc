"""Where laid fish are, how they are posed, and where they have been."""

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import FIRST_SNAPSHOT, IN_SCENERY, Scene
from shoalwatch_training.scenes.sprites import bent, recoloured, resized, turned


def swim_path(scene: Scene, place: Floats, degrees: float, length: float, chance: Chance, *, resting: bool) -> Floats:
    """Where a fish is at each of the scene's moments, if it is at `place` now and heads that way."""
    heading = np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])
    speed = length * (chance.size(0.005, 0.1) if resting else chance.size(0.15, 4))
    path = place + scene.times_s[:, None] * (heading + chance.normal(0, 0.2, 2)) * speed
    if resting:
        path[IN_SCENERY] = place + chance.normal(0, length * chance.size(0.003, 0.12), path[IN_SCENERY].shape)
    else:
        path[IN_SCENERY] = chance.uniform(-0.4, 1.4, path[IN_SCENERY].shape) * scene.side
        if chance.happens(0.2):  # It has lingered hereabouts, and left part of itself in the scenery.
            lingering = path[FIRST_SNAPSHOT + 1 :]
            lingering[:] = place + chance.normal(0, 0.3 * length, 2) + chance.normal(0, 0.1 * length, lingering.shape)
    return np.asarray(path)


def in_profile(
    sprite: Pixels, length: float, plumpness: float, degrees: float, chance: Chance, turning: float = 0.2
) -> Pixels:
    """Heading that way with its back up. Some are turning towards the camera, and so look short."""
    shortening = chance.uniform(0.35, 1) if chance.happens(turning) else 1
    sprite = resized(sprite, length * shortening, plumpness / shortening)
    if length > 30 and chance.happens(0.25):
        sprite = bent(sprite, turn=chance.uniform(0, 0.5), wave=chance.normal(0, 0.02))
    leftward = np.cos(np.radians(degrees)) < 0
    return turned(sprite[::-1] if leftward else sprite, degrees)


def shoal_places(scene: Scene, count: int, length: float, chance: Chance) -> Floats:
    """Anywhere, but some close beside another."""
    places = chance.uniform(-0.03, 1.03, (count, 2)) * scene.side
    company = chance.uniform(0, 0.75)
    for index in range(1, count):
        if chance.happens(company):
            places[index] = places[chance.integers(index)] + chance.direction() * length * chance.uniform(0.2, 0.7)
    return places


def leave_ghost(scene: Scene, sprite: Pixels, chance: Chance) -> None:
    """A fish that has left, and is still in the scenery."""
    path = np.tile(chance.uniform(0, scene.side, 2), (len(scene.times_s), 1))
    scene.add(recoloured(sprite, 1, opacity=chance.uniform(0.5, 1)), path, since=FIRST_SNAPSHOT)
