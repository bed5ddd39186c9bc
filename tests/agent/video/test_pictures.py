import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from harness.pictures import photograph
from shoalwatch_agent.video.pictures import PictureError, decode


@pytest.fixture(scope="module", params=["jpg", "png", "tif", "webp", "bmp"])
def content(request, tmp_path_factory):
    return photograph(tmp_path_factory.mktemp("formats") / f"a.{request.param}").read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_damage_gives_a_picture_or_a_plain_refusal(content, place, junk):
    try:
        picture = decode(content[:place] + junk + content[place + len(junk) :], "a")
    except PictureError as error:
        assert str(error).startswith("a: ")
    else:
        assert picture.shape[2] == 3


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["cut", "cut and closed"])
def test_half_a_picture_is_refused(ending, tmp_path):
    content = photograph(tmp_path / "a.jpg").read_bytes()
    with pytest.raises(PictureError):
        decode(content[: len(content) // 2] + ending, "a.jpg")


def test_16_bit_grey_keeps_its_shades():
    content = cv2.imencode(".png", np.full((20, 20), 100 * 256, np.uint16))[1].tobytes()
    assert (decode(content, "a.png") == 100).all()


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with pytest.raises(PictureError, match="9000 x 9000 is past the limit"):
        decode((tmp_path / "a.png").read_bytes()[:100], "a.png")
