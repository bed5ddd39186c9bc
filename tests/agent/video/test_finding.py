from harness.footage import film
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos


def test_folders_are_searched_for_videos_with_any_name(tmp_path):
    wanted = [film(tmp_path / name, 1) for name in ("a b#é.MP4", "day/http:x.mp4")]
    for name in ("._a.mp4", "labels.csv", "a.overlay.mp4"):
        (tmp_path / name).touch()
    assert find_videos([tmp_path, wanted[0]]) == wanted
    assert [len(list(VideoFile(path).frames())) for path in wanted] == [10, 10]
