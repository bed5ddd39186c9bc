import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.geometry.strides import walk


@given(st.floats(0.1, 50), st.floats(0.1, 30), st.lists(st.booleans(), min_size=2, max_size=40))
def test_a_straight_walk_has_its_speed_whatever_the_stride_and_the_gaps(speed, stride, usable):
    times_s = np.arange(len(usable)) / 10
    distance, seconds = walk(np.outer(speed * times_s, [0.6, 0.8]), times_s, np.array(usable), stride)
    assert distance == pytest.approx(speed * seconds)
    assert seconds == pytest.approx(np.count_nonzero(np.logical_and(usable[:-1], usable[1:])) / 10)
