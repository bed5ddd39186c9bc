import numpy as np
import pytest

from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_sync.errors import InputError

FORMS = {
    "plain": "frame,X,Y,confidence\n0,1.5,2,0.9\n1,,,\n",
    "sleap": "track,frame_idx,instance.score,Snout.x,Snout.y,Snout.score\n,0,6,1.5,2,0.9\n,1,6,NaN,NaN,0\n",
    "single": "scorer,a,a,a\nbodyparts,snout,snout,snout\ncoords,x,y,likelihood\n0,1.5,2,0.9\n1,,,\n",
    "multi": "scorer,a,a,a\nindividuals,one,one,one\n"
    "bodyparts,snout,snout,snout\ncoords,y,x,likelihood\n0,2,1.5,0.9\n1,,,\n",
}


def as_a_european_spreadsheet(text):
    return "\ufeffTank 3\r\n" + text.replace(",", ";").replace(".5", ",5")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("save", [str, as_a_european_spreadsheet])
def test_every_form_gives_the_same_points(tmp_path, form, save):
    (tmp_path / "points.csv").write_text(save(FORMS[form]))
    table = read_points(tmp_path / "points.csv")
    first, second = table.values(*table.parts)
    assert first.tolist() == [1.5, 2, 0.9]
    assert np.isnan(second[0])
    assert table.times_s(10).tolist() == [0, 0.1]


def test_a_table_without_points_is_refused(tmp_path):
    (tmp_path / "points.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="no header with x and y"):
        read_points(tmp_path / "points.csv")


def test_a_thousands_point_among_whole_numbers_is_not_taken_for_a_decimal_one(tmp_path):
    (tmp_path / "points.csv").write_text("x;y\n998;2,5\n1.002;3\n")
    table = read_points(tmp_path / "points.csv")
    with pytest.raises(InputError, match=r"line 3: .*'1\.002' is ambiguous"):
        table.values(table.parts[0])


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
