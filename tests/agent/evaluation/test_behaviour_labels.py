import pytest

from shoalwatch_agent.evaluation.behaviour_labels import read_videos
from shoalwatch_sync.errors import InputError


def with_times(folder, rows):
    (folder / "a.mp4").touch()
    (folder / "a.detections.csv").write_text("1,1,2,3,4,5\n")
    (folder / "a.times.csv").write_text("\n".join(["track,start,end,behaviour", *rows]))
    (video,) = read_videos([folder], results=None)
    return video


def test_a_row_may_leave_out_the_only_behaviour(tmp_path):
    video = with_times(tmp_path, ["1,0,1,grazing", "1,2,3,"])
    assert len(video.spans) == 2
    assert video.labels == {"grazing"}


def test_a_row_must_say_which_of_several_behaviours_it_is(tmp_path):
    with pytest.raises(InputError, match="line 3: this row needs its behaviour"):
        with_times(tmp_path, ["1,0,1,grazing", "1,2,3,", "1,4,5,fanning"])
