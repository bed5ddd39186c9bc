"""The mixture of scenes that a detector learns from."""

from collections.abc import Sequence

import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes import backdrops, nuisances, optics, shoals
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.crops import crop
from shoalwatch_training.scenes.cutouts import cut_out
from shoalwatch_training.scenes.examples import Example, Source
from shoalwatch_training.scenes.scene import Scene, moments

_CUT_FROM_VIDEO, _CUT_FROM_PICTURES = 30, 80  # How many examples of each footage give their fish.
_STILL_WEIGHT = 0.4  # Beside a source of video, for a detector that sees motion.
_VARIED_VIDEOS = 10  # A source with fewer weighs less, since it would soon be known by heart.
_USUAL_LENGTH = 45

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
    (optics.refraction, 0.15),
    (optics.glints, 0.15),
    (optics.exposure, 0.2),
    (optics.shake, 0.15),
)


def stock_from(sources: Sequence[Source], chance: Chance, drawn: int) -> shoals.Stock:
    cutouts: list[Pixels] = []
    for source in sources:
        for footage in source:
            most = _CUT_FROM_VIDEO if footage.examples[0].pasts else _CUT_FROM_PICTURES
            for example in footage.examples[:: len(footage.examples) // most + 1]:
                cutouts += cut_out(example)
    return shoals.Stock(cutouts, chance, drawn)


def _zoom_for(source: Source) -> float:
    """Video is learned at the size at which it is analysed. Still pictures are brought nearer to that."""
    lengths = np.concatenate([example.boxes[:, 2:].max(1) for footage in source for example in footage.examples])
    if source[0].examples[0].pasts or not len(lengths):
        return 1.0
    return float((_USUAL_LENGTH / np.median(lengths)) ** 0.6)


class Composer:
    """Each source weighs the same, and within it a footage weighs as the root of its length."""

    def __init__(
        self, sources: Sequence[Source], stock: shoals.Stock, *, side: int, moving: bool, drawn_share: float
    ) -> None:
        """`drawn_share` of the scenes are drawn tanks and schools. The rest start from the `sources`."""
        self._stock, self._side, self._moving, self._drawn_share = stock, side, moving, drawn_share
        self._footage = []
        weights = []
        for source in sources:
            zoom = _zoom_for(source)
            roots = np.sqrt([len(footage.examples) for footage in source])
            is_video = bool(source[0].examples[0].pasts)
            of_pictures = _STILL_WEIGHT if moving else 1
            variety = min(len(source) / _VARIED_VIDEOS, 1) if is_video else of_pictures
            weights.append(roots / roots.sum() * variety)
            # A model that sees no motion needs more pixels of the same fish.
            self._footage += [(footage, zoom if moving or not is_video else 1.25) for footage in source]
        self._chances = np.concatenate(weights) / np.concatenate(weights).sum()

    def compose(self, chance: Chance) -> Scene:
        times_s = moments(chance, self._moving)
        drawn = chance.happens(self._drawn_share)
        scene = self._drawn(times_s, chance) if drawn else self._real(times_s, chance)
        trouble = 1.1 if drawn else 0.55
        for nuisance, probability in _IN_THE_WATER:
            if chance.happens(probability * trouble):
                nuisance(scene, chance)
        scene.settle_labels()
        for effect, probability in _ON_THE_WHOLE:
            if chance.happens(probability * trouble):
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
        for _ in range(10):
            example, zoom = self._example(chance)
            scene = crop(example, self._side, zoom, np.zeros(1), chance)
            if not len(scene.boxes) and not len(scene.unlabelled):
                return np.asarray(scene.images[0])
        return backdrops.open_water(chance, self._side)

    def _drawn(self, times_s: Floats, chance: Chance) -> Scene:
        if chance.happens(0.33):
            scene = Scene.of(backdrops.open_water(chance, self._side), times_s)
            shoals.school(scene, self._stock, chance)
            if chance.happens(0.4):  # A near fish dazzles the camera.
                optics.exposure(scene, chance, swing=0.8)
            return scene
        if chance.happens(0.2):
            scene = Scene.of(backdrops.stained_water(chance, self._side), times_s)
            shoals.pond(scene, self._stock, chance)
            if chance.happens(0.6):
                nuisances.froth(scene, chance)
            return scene
        photograph = self._photograph(chance)
        floor = photograph if chance.happens(0.15) else backdrops.tank_floor(chance, self._side, photograph)
        scene = Scene.of(floor, times_s)
        if chance.happens(0.3):
            shoals.swarm(scene, self._stock, chance)
        elif chance.happens(0.9):
            shoals.tank(scene, self._stock, chance)
            if chance.happens(0.15):
                shoals.mirror_edge(scene, chance)
        if chance.happens(0.14):  # Pale fish over a dark floor.
            scene.images[:] = 255 - scene.images
        return scene
