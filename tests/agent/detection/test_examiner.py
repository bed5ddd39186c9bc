"""What goes nowhere counts only if the large model sees a fish."""

import numpy as np

from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.examiner import Examiner
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture


def certainty_of_a_track_that_rests_in(box):
    picture = Picture.from_bgr(Reef().picture(np.array([[160, 100, 60]])))
    examiner = Examiner()
    track = Track(1)
    for number in range(20):
        frame = Frame(number + 1, number / 10, picture, (320, 240))
        track.add(frame.time_s, [*box, 0.8], 1.0)
        track.likeness = examiner.likenesses(frame, [track]).get(track, track.likeness)
    return track.certainty


def test_a_fish_that_goes_nowhere_counts():
    assert certainty_of_a_track_that_rests_in([130, 83, 60, 34]) > 0.7


def test_a_piece_of_the_reef_does_not():
    assert certainty_of_a_track_that_rests_in([130, 195, 60, 34]) < 0.1
