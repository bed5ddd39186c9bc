"""What the surface, the light and the camera do to a whole scene."""

from collections.abc import Iterator

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.scene import FIRST_SNAPSHOT, IN_SCENERY, LAST_LOOK, NOW, Scene

_UNIT_GAIN = 128  # Gains are applied as bytes, of which this one changes nothing.


def _shifting_clouds(scene: Scene, chance: Chance, grain: float, stretch: float = 1.0) -> Iterator[Floats]:
    """Noise for each moment, turned any way. The last look's is partly like the present one's."""
    side = scene.side
    margin = side // 2
    wide = side + margin
    degrees = chance.sometimes(chance.uniform(0, 180), probability=0.7)
    turn = cv2.getRotationMatrix2D((wide / 2, wide / 2), degrees, 1)
    sheet = cv2.warpAffine(chance.clouds(wide, wide, grain, stretch), turn, (wide, wide), borderMode=cv2.BORDER_REFLECT)
    corners = chance.integers(margin, size=(len(scene.times_s), 2))
    step = chance.normal(0, grain * chance.size(0.1, 1), 2)
    if len(corners) > LAST_LOOK:
        corners[LAST_LOOK] = (corners[NOW] + step).clip(0, margin)
    for left, top in corners.tolist():
        yield sheet[top : top + side, left : left + side]


def _light(image: Pixels, gain: Floats) -> None:
    gains = cv2.cvtColor(cv2.convertScaleAbs(gain.clip(0), alpha=_UNIT_GAIN), cv2.COLOR_GRAY2BGR)
    cv2.multiply(image, gains, image, 1 / _UNIT_GAIN)


def _displace(scene: Scene, chance: Chance, grain: float, reach: Floats, since: int = NOW) -> None:
    y, x = np.mgrid[: scene.side, : scene.side].astype(np.float32)
    acrosses = _shifting_clouds(scene, chance, grain)
    downs = _shifting_clouds(scene, chance, grain)
    for moment, (image, across, down) in enumerate(zip(scene.images, acrosses, downs, strict=True)):
        if moment < since:
            continue
        image[:] = cv2.remap(image, x + reach * across, y + reach * down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def refraction(scene: Scene, chance: Chance) -> None:
    """A restless surface between the camera and the fish. It moves them too little to move their boxes."""
    grain = chance.size(7, 35)
    _displace(scene, chance, grain, np.array(min(grain * chance.size(0.03, 0.16), 2.5), np.float32))


def surge(scene: Scene, chance: Chance) -> None:
    """Parts of the scenery have been elsewhere, as weed has in a swell."""
    patches = (chance.clouds(scene.side, scene.side, 50) + chance.uniform(-0.5, 1)).clip(0, 1)
    _displace(scene, chance, chance.size(15, 50), patches * np.float32(chance.size(1, 6)), since=FIRST_SNAPSHOT)


def glints(scene: Scene, chance: Chance) -> None:
    """The sky or a lamp, mirrored in the crests of small waves."""
    least = chance.uniform(0.9, 2.2)
    sharpness = chance.size(0.7, 6)
    strength = chance.uniform(40, 230)
    where = (chance.clouds(scene.side, scene.side, 120) * 0.3 - least).astype(np.float32)
    surfaces = _shifting_clouds(scene, chance, grain=chance.size(2.5, 18), stretch=chance.size(1, 4))
    for image, waves in zip(scene.images, surfaces, strict=True):
        shine = cv2.convertScaleAbs(((waves + where) * sharpness).clip(0, 1), alpha=strength)
        cv2.add(image, cv2.cvtColor(shine, cv2.COLOR_GRAY2BGR), image)


def caustics(scene: Scene, chance: Chance) -> None:
    """The net of bright lines that sunlit waves throw."""
    strength = chance.size(0.1, 0.7)
    narrowness = chance.size(1.5, 5)
    surfaces = _shifting_clouds(scene, chance, grain=chance.size(8, 40), stretch=chance.size(1, 3))
    for image, waves in zip(scene.images, surfaces, strict=True):
        _light(image, 1 + strength * ((1 - abs(waves) * narrowness).clip(0) ** 2 - 0.2))


def dappling(scene: Scene, chance: Chance) -> None:
    """Soft patches, shafts or bands of light."""
    strength = chance.size(0.02, 0.13)
    stretch = chance.pick((1, 2, 8, 100))
    for image, waves in zip(scene.images, _shifting_clouds(scene, chance, chance.size(9, 70), stretch), strict=True):
        _light(image, 1 + strength * waves)


def passing_shadow(scene: Scene, chance: Chance) -> None:
    """Of a person, a cloud or a boom."""
    depth = chance.uniform(0.1, 0.5)
    sharpness = chance.size(2, 15)
    for image, shapes in zip(scene.images, _shifting_clouds(scene, chance, chance.size(70, 160)), strict=True):
        _light(image, 1 - depth * ((shapes - 0.4) * sharpness).clip(0, 1))


def exposure(scene: Scene, chance: Chance, swing: float = 0.2) -> None:
    """The light or the white balance has changed since the scenery was learned."""
    gain = np.exp(chance.normal(0, chance.size(0.15, 1) * swing) + chance.normal(0, swing / 8, 3))
    for image in scene.images[IN_SCENERY]:
        cv2.transform(image, np.diag(gain), image)


def shake(scene: Scene, chance: Chance, reach: float | None = None) -> None:
    """The camera has stood up to about `reach` pixels elsewhere."""
    reach = reach or chance.size(0.4, 3)
    drift = chance.normal(0, reach, 2)
    for moment in range(LAST_LOOK, len(scene.images)):
        if moment == LAST_LOOK:
            x, y = chance.normal(0, min(reach / 2, 3), 2)
        else:
            x, y = drift + chance.normal(0, reach, 2)
        image = scene.images[moment]
        shift = np.array([[1, 0, x], [0, 1, y]])
        image[:] = cv2.warpAffine(image, shift, image.shape[:2], borderMode=cv2.BORDER_REFLECT)


def lens_and_codec(scene: Scene, chance: Chance) -> None:
    """Softness and compression, which also hide the seams of whatever was laid on."""
    sigma = chance.size(0.3, 1.0)
    quality = int(chance.uniform(30, 95))
    for image in scene.images:
        cv2.GaussianBlur(image, (5, 5), sigma, image)
    if chance.happens(0.6):
        for image in scene.images[:FIRST_SNAPSHOT]:
            _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))
            image[:] = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
