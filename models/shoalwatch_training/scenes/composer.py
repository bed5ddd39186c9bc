"""The mixture of scenes that a detector learns from."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry.boxes import longer_sides
from shoalwatch_training.scenes import backdrops, nuisances, optics, shoals, tanks
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.crops import crop
from shoalwatch_training.scenes.cutouts import cut_out
from shoalwatch_training.scenes.examples import Example, Footage, Source
from shoalwatch_training.scenes.scene import NOW, Scene, moments
from shoalwatch_training.scenes.stock import Stock

# How many examples of each footage give their fish.
_CUT_FROM_VIDEO = 30
_CUT_FROM_PICTURES = 80
_STILL_WEIGHT = 0.4  # Beside a source of video, for a detector that sees motion.
_VARIED_VIDEOS = 10  # A source with fewer weighs less, since it would soon be known by heart.
_USUAL_LENGTH = 45  # In pixels, of a fish in video.
_ZOOM_WITHOUT_MOTION = 1.25  # A model that sees no motion needs more pixels of the same fish.
_TRIES_FOR_A_PHOTOGRAPH = 10

# Each with its chance in a scene.
_IN_THE_WATER = (
    (nuisances.plant, 0.14),
    (nuisances.streamer, 0.17),
    (nuisances.flotsam, 0.14),
    (nuisances.particles, 0.15),
    (nuisances.bubbles, 0.17),
)
_ON_THE_WHOLE = (
    (optics.surge, 0.08),
    (optics.caustics, 0.06),
    (optics.dappling, 0.12),
    (optics.passing_shadow, 0.05),
    (optics.refraction, 0.1),
    (optics.glints, 0.15),
    (optics.exposure, 0.2),
    (optics.shake, 0.15),
)


def stock_from(sources: Sequence[Source], chance: Chance, drawn: int) -> Stock:
    cutouts: list[Pixels] = []
    for source in sources:
        for footage in source:
            most = _CUT_FROM_VIDEO if footage.is_video else _CUT_FROM_PICTURES
            for example in footage.examples[:: len(footage.examples) // most + 1]:
                cutouts += cut_out(example)
    return Stock(cutouts, chance, drawn)


def _zoom_for(source: Source, moving: bool) -> float:
    """Video is learned at the size at which it is analysed. Still pictures are brought nearer to that."""
    if source[0].is_video:
        return 1.0 if moving else _ZOOM_WITHOUT_MOTION
    lengths = np.concatenate([longer_sides(example.boxes) for footage in source for example in footage.examples])
    if not len(lengths):
        return 1.0
    return float((_USUAL_LENGTH / np.median(lengths)) ** 0.6)


def _weight_of(source: Source, moving: bool) -> float:
    if source[0].is_video:
        return min(len(source) / _VARIED_VIDEOS, 1)
    return _STILL_WEIGHT if moving else 1


class Composer:
    """Each source weighs the same, and within it a footage weighs as the root of its length."""

    def __init__(self, sources: Sequence[Source], stock: Stock, *, side: int, moving: bool, drawn_share: float) -> None:
        """`drawn_share` of the scenes are drawn tanks and schools. The rest start from the `sources`."""
        self._stock = stock
        self._side = side
        self._moving = moving
        self._drawn_share = drawn_share
        self._footage: list[tuple[Footage, float]] = []
        weights = []
        for source in sources:
            zoom = _zoom_for(source, moving)
            self._footage += [(footage, zoom) for footage in source]
            roots = np.sqrt([len(footage.examples) for footage in source])
            weights.append(roots / roots.sum() * _weight_of(source, moving))
        self._chances = np.concatenate(weights) / np.concatenate(weights).sum()

    def compose(self, chance: Chance) -> Scene:
        times_s = moments(chance, self._moving)
        drawn = chance.happens(self._drawn_share)
        scene = self._drawn(times_s, chance) if drawn else self._real(times_s, chance)
        frequency = 1.1 if drawn else 0.55
        for nuisance, probability in _IN_THE_WATER:
            if chance.happens(probability * frequency):
                nuisance(scene, chance)
        scene.settle_labels()
        for effect, probability in _ON_THE_WHOLE:
            if chance.happens(probability * frequency):
                effect(scene, chance)
        if chance.happens(0.05):
            backdrops.add_caption(scene.images, chance)
        if drawn or chance.happens(0.2):
            optics.lens_and_codec(scene, chance)
        return scene

    def _example(self, chance: Chance) -> tuple[Example, float]:
        footage, zoom = self._footage[chance.choice(len(self._footage), p=self._chances)]
        return chance.pick(footage.examples), zoom

    def _real(self, times_s: Floats, chance: Chance) -> Scene:
        example, zoom = self._example(chance)
        scene = crop(example, self._side, zoom, times_s, chance)
        if chance.happens(0.35):
            shoals.strays(scene, self._stock, chance)
        return scene

    def _photograph(self, chance: Chance) -> Pixels:
        """A piece of a real picture with no fish in it."""
        for _ in range(_TRIES_FOR_A_PHOTOGRAPH):
            example, zoom = self._example(chance)
            scene = crop(example, self._side, zoom, np.zeros(1), chance)
            if not len(scene.boxes) and not len(scene.unlabelled):
                return np.asarray(scene.images[NOW])
        return backdrops.open_water(chance, self._side)

    def _drawn(self, times_s: Floats, chance: Chance) -> Scene:
        if chance.happens(0.33):
            return self._pen(times_s, chance)
        if chance.happens(0.2):
            return self._pond(times_s, chance)
        return self._tank(times_s, chance)

    def _pen(self, times_s: Floats, chance: Chance) -> Scene:
        scene = Scene.of(backdrops.open_water(chance, self._side), times_s)
        shoals.school(scene, self._stock, chance)
        if chance.happens(0.4):  # A near fish dazzles the camera.
            optics.exposure(scene, chance, swing=0.8)
        return scene

    def _pond(self, times_s: Floats, chance: Chance) -> Scene:
        scene = Scene.of(backdrops.stained_water(chance, self._side), times_s)
        tanks.pond(scene, self._stock, chance)
        if chance.happens(0.6):
            nuisances.froth(scene, chance)
        return scene

    def _tank(self, times_s: Floats, chance: Chance) -> Scene:
        photograph = self._photograph(chance)
        floor = photograph if chance.happens(0.15) else backdrops.tank_floor(chance, self._side, photograph)
        scene = Scene.of(floor, times_s)
        if chance.happens(0.3):
            tanks.swarm(scene, self._stock, chance)
        elif chance.happens(0.9):
            tanks.tank(scene, self._stock, chance)
            if chance.happens(0.15):
                tanks.mirror_edge(scene, chance)
        if chance.happens(0.14):  # Pale fish over a dark floor.
            scene.images[:] = 255 - scene.images
        return scene
