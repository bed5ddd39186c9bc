from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.video.frames import working_size


@given(st.integers(1, 8192), st.integers(1, 8192))
def test_working_size_is_even_and_bounded(width, height):
    across, down = working_size(width, height, 129600)
    assert across % 2 == 0
    assert down % 2 == 0
    assert across * down <= 129600 or min(across, down) == 16
