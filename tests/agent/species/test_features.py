import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.species.features import as_row, describe
from shoalwatch_agent.species.pose import posed
from shoalwatch_models.bundle import BODY_FEATURES


@pytest.mark.parametrize("degrees", [0, 40, 150, 180, 250])
def test_a_fish_is_laid_level_with_its_head_to_the_right(degrees):
    crop = np.full((64, 64, 3), (20, 120, 130), np.uint8)
    cv2.fillPoly(crop, [np.array([(10, 30), (10, 34), (42, 42), (53, 32), (42, 22)])], (230, 200, 40))
    turn = cv2.getRotationMatrix2D((32, 32), degrees, 1)
    turned = cv2.warpAffine(crop, turn, (64, 64), borderMode=cv2.BORDER_REPLICATE)
    _, mask = posed(turned, context=1.4)
    depths = mask.sum(axis=0)
    assert depths.argmax() > 26
    assert np.count_nonzero(depths) > 1.7 * depths.max()


@given(st.integers(0, 255), st.sampled_from([0, 1, 5, 255]))
def test_any_crop_has_the_same_finite_features(level, spread):
    crop = (level + np.random.default_rng(level).integers(0, spread + 1, (64, 64, 3))).clip(0, 255).astype(np.uint8)
    assert np.isfinite(as_row(describe(crop, 1.4))).sum() == BODY_FEATURES
