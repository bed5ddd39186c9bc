import pytest

from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_sync.errors import InputError


@pytest.mark.parametrize("time", ["NaN", "inf"])
def test_a_time_that_is_no_number_is_refused(tmp_path, time):
    path = tmp_path / "points.csv"
    path.write_text(f"time,x,y\n0,1,2\n{time},3,4\n")
    with pytest.raises(InputError, match=f"line 3: time, in seconds, should be a number, not '{time}'"):
        read_points(path).times_s(fps=None)


def test_a_deeplabcut_table_without_its_first_column_is_explained(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("snout,snout,tail,tail\nx,y,x,y\n1,2,3,4\n")
    with pytest.raises(InputError, match="its first column should say bodyparts and coords"):
        read_points(path)
