import pytest

from shoalwatch_agent.files.box_tables import read_boxes


@pytest.fixture
def boxes_from(tmp_path):
    def read(text):
        path = tmp_path / "boxes.csv"
        path.write_text(text)
        return read_boxes(path)

    return read
