import numpy as np

from shoalwatch_agent.evaluation.detection import calibration_error, detection_report, judge_case
from shoalwatch_agent.evaluation.matching import judge
from shoalwatch_agent.evaluation.results import Case


def test_detection_rates_and_count_errors(boxes_from):
    truth = boxes_from("1,1,0,0,10,10\n1,2,50,0,10,10\n2,1,0,0,10,10\n2,2,50,0,10,10\n")
    found = boxes_from("1,1,1,0,10,10\n1,2,50,0,10,10\n1,3,90,0,10,10\n2,1,0,0,10,10\n2,2,56,0,10,10\n")
    cases = [Case("a", None, truth, found), Case("empty", None, boxes_from(""), boxes_from(""))]
    judged = [judge_case(case, partly_labelled=False, warm_up_frames=0) for case in cases]
    report = detection_report(judged, partly_labelled=False)
    assert report["dr"] == 0.75
    assert report["far"] == 0.4
    assert report["f1"] == 0.6667
    assert report["maxn_error"] == 0.5
    assert report["mean_count_ratio"] == 1.25
    assert report["empty_stay_empty"] == 1


def test_partial_labels_forgive_only_small_boxes():
    labelled = [0, 0, 9, 9]
    small = [50, 0, 9, 9]
    large = [50, 50, 11, 11]
    right, counted = judge(np.array([labelled]), np.array([labelled, small, large]), partly_labelled_area=100 * 100)
    assert right.tolist() == [True, False, False]
    assert counted.tolist() == [True, False, True]


def test_calibration_error():
    certainties = np.repeat([0.75, 0.25], 4)
    right = np.tile([True, True, True, False], 2)
    assert calibration_error(certainties, right) == 0.25
