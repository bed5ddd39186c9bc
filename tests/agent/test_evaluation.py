from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.evaluation.detection import calibration_error, detection_report, judge_case
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_agent.evaluation.results import Case
from shoalwatch_agent.evaluation.species import Answer, species_report
from shoalwatch_agent.evaluation.tracking import tracking_report, trajectory_measures
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_sync.errors import InputError


@pytest.fixture
def read(tmp_path):
    def written(text, encoding="utf-8"):
        (tmp_path / "boxes.csv").write_bytes(text.encode(encoding))
        return read_boxes(Path(tmp_path / "boxes.csv"))

    return written


@pytest.fixture
def two_fish(read):
    """Two fish over six frames, from the id that each frame gives the upper one."""
    return lambda ids: read("".join(f"{f},{i},{f},0,9,9\n{f},{3 - i},{f},50,9,9\n" for f, i in enumerate(ids, 1)))


def test_the_worked_example_of_boom_figure_12(two_fish):
    truth = two_fish([1] * 6)
    assert trajectory_measures(truth, truth) == {"ccr": 1, "atm": 1, "cdr": 1}
    assert trajectory_measures(truth, two_fish([1, 2] * 3)) == {"ccr": 0, "atm": 0.5, "cdr": 0}
    assert trajectory_measures(truth, two_fish([1, 1, 1, 2, 2, 2])) == {"ccr": 0, "atm": 0.5, "cdr": 0.8}


def test_hota_and_idf1_of_one_swap(two_fish):
    report = tracking_report([Case("swap", None, two_fish([1] * 6), two_fish([1, 1, 1, 2, 2, 2]))])
    assert (report["idf1"], report["hota"]) == (0.5, pytest.approx(np.sqrt(1 / 3), abs=1e-4))


def test_detection_rates_and_count_errors(read):
    truth = read("1,1,0,0,10,10\n1,2,50,0,10,10\n2,1,0,0,10,10\n2,2,50,0,10,10\n")
    found = read("1,1,1,0,10,10\n1,2,50,0,10,10\n1,3,90,0,10,10\n2,1,0,0,10,10\n2,2,56,0,10,10\n")
    cases = [Case("a", None, truth, found), Case("empty", None, read(""), read(""))]
    report = detection_report([judge_case(case, False, 0) for case in cases], False)
    assert (report["dr"], report["far"], report["f1"]) == (0.75, 0.4, 0.6667)
    assert (report["maxn_error"], report["mean_count_ratio"], report["empty_stay_empty"]) == (0.5, 1.25, 1)


def test_partial_labels_forgive_only_small_boxes():
    right, counted = judge(
        np.array([[0, 0, 9, 9]]), np.array([[0, 0, 9, 9], [50, 0, 9, 9], [50, 50, 11, 11]]), 100 * 100
    )
    assert (right.tolist(), counted.tolist()) == ([True, False, False], [True, False, True])


def test_calibration_error():
    assert calibration_error(np.array([0.75] * 4 + [0.25] * 4), np.array([1, 1, 1, 0, 1, 1, 1, 0], bool)) == 0.25


def test_species_measures():
    answers = [Answer("A", "A", True, f"a{k}") for k in range(8)] + [
        Answer("B", "B", True, "b"),
        Answer("B", "A", False, "c"),
    ]
    report = species_report(answers)
    assert (report["ar"], report["ap"], report["ac"]) == (0.75, round((8 / 9 + 1) / 2, 4), 0.9)
    assert (report["ar_interval"], report["right_among_sure"]) == ([0.5, 1], 1)
    assert species_report(answers, {"A"})["ar"] == 1


@given(
    rows=st.lists(
        st.tuples(st.integers(1, 5000), *[st.integers(1, 9999).map(lambda n: n / 4)] * 4), min_size=1, max_size=5
    ),
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ",")]),
    start=st.sampled_from(["", "\ufeff", "Reef survey, June\n\n", "# boxes\n"]),
    end=st.sampled_from(["\n", "\r\n", "\n\n"]),
    header=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_a_table_reads_the_same_however_it_was_saved(read, rows, marks, start, end, header):
    lines = [
        header("frame,left,top,width,height,label"),
        *(",".join(map(str, (*row, "amphiprion_clarkii"))) for row in rows),
    ]
    boxes = read(start + end.join(lines).replace(",", marks[0]).replace(".", marks[1]))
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


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match="UTF-8"):
        read("1,1,2,3,4,5\n", "utf-16")
