import numpy as np
import pytest

from shoalwatch_agent.geometry.tank_shapes import Polygon


def test_a_polygon_that_crosses_itself_is_refused():
    with pytest.raises(ValueError, match="in order"):
        Polygon(np.array([(0, 0), (2, 1), (1, 0), (0, 1)]))
