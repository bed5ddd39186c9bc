import subprocess

import pytest

from harness.footage import film
from harness.support import program
from shoalwatch_agent.video.decoding import to_picture
from shoalwatch_agent.video.files import VideoFile


def converted(source, out, *options):
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", source, *options, out], check=True)
    return VideoFile(out)


def test_pixels_that_are_not_square_give_the_same_picture(data, tmp_path):
    def last_frame(name, scaling):
        options = ["-t", "4", "-vf", scaling, "-crf", "14", "-preset", "ultrafast"]
        video = converted(data / "tank/round-tank.mp4", tmp_path / name, *options)
        return list(video.frames(640 * 480))[-1]

    square = last_frame("square.mp4", "scale=960:540,setsar=1")
    wide = last_frame("wide.mp4", "scale=720:540,setsar=4/3")
    assert wide.source_size == (720, 540)
    assert wide.picture.y.shape == square.picture.y.shape
    assert abs(wide.picture.y.astype(int) - square.picture.y).mean() < 3  # Of 255. Resampling alone makes about 2.


@pytest.mark.parametrize(("codec", "group", "largest_error"), [("mjpeg", 1, 1), ("mpeg4", 36, 1), ("mpeg4", 300, 0)])
def test_shrinking_in_the_decoder_keeps_the_picture_and_its_size_and_never_drifts(
    tmp_path, codec, group, largest_error
):
    options = ["-s", "1920x1080", "-c:v", codec, "-g", str(group), "-q:v", "3"]
    video = converted(film(tmp_path / "a.mp4", 4), tmp_path / "b.mp4", *options)
    for frame, (_, whole, _) in zip(video.frames(), video.decoded(), strict=True):
        assert frame.source_size == (1920, 1080)
        assert frame.source_size == (whole.width, whole.height)
        for plane, expected in zip(frame.picture, to_picture(whole, (480, 270), turns=0), strict=True):
            assert abs(plane.astype(int) - expected).mean() <= largest_error
