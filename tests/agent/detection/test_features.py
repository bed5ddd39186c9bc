import numpy as np

from shoalwatch_agent.detection.features import FeatureEncoder
from shoalwatch_agent.video.frames import Picture


def difference(now, before):
    signed = now.astype(int) - before
    return 128 + 3 * signed.clip(-16, 16) + signed.clip(-79, 79)


def cells(plane, side):
    """By row and column of square cells, and by pixel within the cell."""
    columns = plane.shape[1] // side
    return plane.reshape(-1, side, columns, side).swapaxes(1, 2).reshape(-1, columns, side**2)


def test_features_equal_the_plain_reference():
    random = np.random.default_rng(0)
    now = Picture.from_bgr(random.integers(256, size=(64, 96, 3), dtype=np.uint8))
    scenery = Picture.from_bgr(random.integers(256, size=(64, 96, 3), dtype=np.uint8))
    earlier = random.integers(256, size=(64, 96), dtype=np.uint8)
    spread = scenery.u.copy()
    mask = np.where(earlier > 128, 255, 0).astype(np.uint8)

    change = cells(difference(now.y, earlier), 2)
    full_planes = [now.y, difference(now.y, scenery.y)]
    half_planes = [
        now.u,
        now.v,
        difference(now.u, scenery.u),
        difference(now.v, scenery.v),
        change.sum(2) // 4,
        change.max(2).clip(128) - change.min(2).clip(0, 128),
        cells(mask, 2).sum(2) // 8,
        3 * spread.clip(0, 16) + spread.clip(0, 150),
    ]
    expected = np.dstack([cells(plane, 4) for plane in full_planes] + [cells(plane, 2) for plane in half_planes])
    assert (FeatureEncoder((64, 96)).encode(now, scenery, spread, earlier, mask)[0] == expected).all()
