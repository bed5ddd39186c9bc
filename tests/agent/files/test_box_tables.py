import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_sync.errors import InputError


@pytest.fixture
def read(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "boxes.csv").write_bytes(text.encode(encoding))
        return read_boxes(tmp_path / "boxes.csv")

    return written


QUARTERS = st.integers(1, 9999).map(lambda number: number / 4)
FRAME_AND_BOX = st.tuples(st.integers(1, 5000), QUARTERS, QUARTERS, QUARTERS, QUARTERS)


@given(
    rows=st.lists(FRAME_AND_BOX, min_size=1, max_size=5),
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ",")]),
    start=st.sampled_from(["", "\ufeff", "Reef survey, June\n\n", "# boxes\n"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    header=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_a_table_reads_the_same_however_it_was_saved(read, rows, marks, start, end, header):
    delimiter, decimal_mark = marks
    lines = [header("frame,left,top,width,height,label")]
    lines += [",".join(map(str, row)) + ",amphiprion_clarkii" for row in rows]
    boxes = read(start + end.join(lines).replace(",", delimiter).replace(".", decimal_mark))
    assert np.column_stack([boxes.frames, boxes.boxes]).tolist() == list(map(list, rows))
    assert set(boxes.species) == {"Amphiprion clarkii"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2,3,4,5\n", "line 1: frame 0: frames count from 1"),
        ("1,1,2,3,4,5\n2,1,x,3,4,5\n", "line 2: left should be a number, not 'x'"),
        ("frame,left,top,right,bottom\n", "no column named width, height"),
        ("1.000;1;2;3;4;5\n", "ambiguous"),
        ('1,1,"1,077",3,4,5\n', "ambiguous"),
        ("1;1;1.077;3;4;5\n", "ambiguous"),
        ("1\t1\t1.077\t3,5\t4\t5\n", "ambiguous"),
        ("1\t1\t1,077\t3\t4\t5\n", "ambiguous"),
        ("1;1;1,077;3.5;4;5\n", "ambiguous"),
        ("1,1,2,3,4,5\n#DIV/0!,1,2,3,4,5\n", "line 2: frame should be a number"),
        ("hello\n", "expected rows of frame,id"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_total_row_is_no_box_and_a_cell_may_hold_a_line_break(read):
    assert read('frame,left,top,width,height,note\n1,2,3,4,5,"two\nlines"\nTotal,2,3,4,5,\n').frames.tolist() == [1]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_gives_the_same_table(read, encoding):
    boxes = read("frame,id,left,top,width,height,label\n1,7,2,3,4,5,défense\n", encoding)
    assert boxes.frames.tolist() == [1]
    assert boxes.tracks.tolist() == [7]
    assert boxes.boxes.tolist() == [[2, 3, 4, 5]]
    assert boxes.labels.tolist() == ["défense"]
