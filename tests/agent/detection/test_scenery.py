import numpy as np

from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.video.frames import Picture


def test_scenery_is_the_median():
    random = np.random.default_rng(0)
    pictures = [Picture.from_bgr(random.integers(256, size=(38, 54, 3), dtype=np.uint8)) for _ in range(15)]
    for plane, stack in zip(Scenery(pictures).picture, zip(*pictures, strict=True), strict=True):
        assert (plane == np.median(stack, 0)).all()
