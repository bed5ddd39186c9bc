import os
from fractions import Fraction

import av
import numpy as np
import pytest

from shoalwatch_agent.video.files import VideoError, VideoFile

ORANGE = (30, 120, 220)


def encode(path, codec="libx264", pixel_format="yuv420p", size=(96, 64), ticks=range(40), rotation=0):
    """Grey noise, with an orange top left quarter. Ticks are tenths of a second."""
    random = np.random.default_rng(0)
    width, height = size
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, {"g": "10", "qmax": "8"})
        stream.width = width
        stream.height = height
        stream.pix_fmt = pixel_format
        if rotation:
            stream.set_display_rotation(rotation)
        for tick in ticks:
            image = random.integers(40, 70, (height, width, 3), np.uint8)
            image[: height // 2, : width // 2] = ORANGE
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = tick
            frame.time_base = Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "size"),
    [
        ("a.mp4", "libx264", "yuv420p", (330, 202)),
        ("a.mp4", "libx264", "yuv420p10le", (96, 64)),
        ("a.mp4", "libx264", "yuv444p", (97, 65)),
        ("a.avi", "mjpeg", "yuvj422p", (96, 64)),
        ("a.mkv", "ffv1", "bgr0", (101, 63)),
        ("a.h264", "libx264", "yuv420p", (96, 64)),
        ("a.mp4", "mpeg4", "yuv420p", (1922, 1082)),
    ],
)
def test_any_format_gives_the_same_colours_and_times(tmp_path, name, codec, pixel_format, size):
    video = VideoFile(encode(tmp_path / name, codec, pixel_format, size, range(5)))
    frames = list(video.frames())
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert frames[0].source_size == size
    assert frames[0].picture.to_bgr()[10, 10].tolist() == pytest.approx(ORANGE, abs=6)
    if name == "a.h264":
        assert video.losses == ["it has no timestamps, so 10 frames a second are assumed; give the true rate as fps"]
    else:
        assert video.losses == []


def test_a_raw_stream_loses_nothing_once_its_rate_is_given(tmp_path):
    video = VideoFile(encode(tmp_path / "a.h264", ticks=range(3)), fps=5)
    assert [frame.time_s for frame in video.frames()] == pytest.approx([0, 0.2, 0.4])
    assert video.losses == []


@pytest.mark.parametrize(
    ("degrees", "size", "corner"), [(90, (64, 96), (-9, 9)), (180, (96, 64), (-9, -9)), (-90, (64, 96), (9, -9))]
)
def test_rotation_is_applied(tmp_path, degrees, size, corner):
    frame = next(VideoFile(encode(tmp_path / "a.mp4", rotation=degrees)).frames())
    assert frame.source_size == size
    assert frame.picture.y.shape == (1.5 * size[1], 1.5 * size[0])
    assert frame.picture.to_bgr()[corner].tolist() == pytest.approx(ORANGE, abs=8)


def test_gaps_are_kept_unless_the_rate_is_given(tmp_path):
    path = encode(tmp_path / "a.mkv", ticks=[*range(20), *range(70, 90)])
    video = VideoFile(path)
    assert [frame.time_s for frame in video.frames()][19:21] == pytest.approx([1.9, 7.0])
    assert video.losses == ["the timestamps have gaps of up to 5.1 s"]
    assert [frame.time_s for frame in VideoFile(path, fps=5).frames()][19:21] == pytest.approx([3.8, 4.0])


def test_joined_recordings_keep_time_rising_through_a_change_of_size(tmp_path):
    parts = encode(tmp_path / "a.ts"), encode(tmp_path / "b.ts", size=(192, 128))
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(VideoFile(tmp_path / "both.ts").frames())
    assert len(frames) == 80
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()
    assert frames[0].source_size == (96, 64)
    assert frames[-1].source_size == (192, 128)
    assert frames[0].picture.y.shape == frames[-1].picture.y.shape


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a.mp4", "libx264", "yuv420p"), ("a.avi", "mjpeg", "yuvj420p"), ("a.flv", "flv", "yuv420p")],
)
def test_a_damaged_file_gives_what_it_can_and_says_what_was_lost(tmp_path, name, codec, pixels):
    path = encode(tmp_path / name, codec, pixels, (320, 240), range(80))
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    length = len(content) // 12
    content[middle : middle + length] = bytes(length)
    path.write_bytes(content)
    video = VideoFile(path)
    assert 55 <= len(list(video.frames())) < 80
    assert video.losses


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "libx264"), ("a.flv", "libx264"), ("a.mkv", "libx264")])
def test_a_cut_file_says_that_it_ends_early(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, size=(320, 240), ticks=range(80))
    os.truncate(path, path.stat().st_size * 6 // 10)
    video = VideoFile(path)
    assert 10 < len(list(video.frames())) < 70
    assert "s of the 8." in video.losses[-1]


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", b"no video" * 99), ("a.txt", b"1,2,3\n" * 999), ("gone.mp4", None)]
)
def test_an_unreadable_file_is_named(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(VideoError, match=name):
        list(VideoFile(tmp_path / name).frames())


def test_a_frame_past_the_limit_is_refused(tmp_path):
    with pytest.raises(VideoError, match="limit of 8192"):
        VideoFile(encode(tmp_path / "a.mkv", "ffv1", size=(8200, 16), ticks=[0]))
