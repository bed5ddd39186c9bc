from itertools import combinations

import pytest

from shoalwatch_agent.detection.large import tile_spans


@pytest.mark.parametrize("patches", [1, 20, 34, 35, 62, 63, 183])
def test_the_large_models_tiles_cover_a_side_and_share_out_its_boxes(patches):
    spans = list(tile_spans(14 * patches))
    assert spans[0].start == 0
    assert spans[-1].end == 14 * patches
    assert all((span.end - span.start) % 14 == 0 for span in spans)
    assert all(first.last_seam <= second.first_seam for first, second in combinations(spans, 2))
    assert all(span.start + 30 < span.first_seam for span in spans[1:])
