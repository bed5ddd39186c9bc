"""Whatever a parser is given, it has a result or names the cause."""

import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.support import ROOT
from shoalwatch.commands.export import read_worms_ids
from shoalwatch.commands.home_range import tank_from_options
from shoalwatch_agent.evaluation.behaviour_labels import read_spans
from shoalwatch_agent.evaluation.keypoints import read_keypoints
from shoalwatch_agent.evaluation.outlines import read_outlines
from shoalwatch_agent.evaluation.sequences import read_rectangles
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_agent.video.start_time import parse_start
from shoalwatch_explorer.study.table import read_observations
from shoalwatch_models.bundle import SHIPPED, BundleError, read_manifest
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import read_config
from shoalwatch_sync.wire.orders import Chunk, ChunkHead
from shoalwatch_sync.wire.protocol import Batch, MessageError, pack_batch, unpack_batch
from shoalwatch_sync.wire.saved_clip import SavedClip

DEBRIS = [b"", b"nan", b"-1", b"1e999", b'"', b",", b";", b"\n", b"\0", b"\xff", b"[", b"9" * 30]


@st.composite
def damaged(draw, clean):
    """Up to three pieces of `clean` are replaced."""
    edit = st.tuples(st.integers(0, len(clean)), st.integers(0, 6), st.sampled_from(DEBRIS))
    content = clean
    for start, length, debris in draw(st.lists(edit, min_size=1, max_size=3)):
        content = content[:start] + debris + content[start + length :]
    return content


def damaged_text(clean):
    return damaged(clean.encode()).map(lambda content: content.decode(errors="replace"))


def read_first_part(path):
    table = read_points(path)
    return table.values(table.parts[0])


COCO = b"""{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "keypoints": ["snout", "tail"]}],
"annotations": [{"image_id": 1, "category_id": 1, "keypoints": [2, 3, 2, 12, 9, 2], "bbox": [1, 1, 14, 10]}]}"""

# For each name, its reader and content that is sound.
FILES = {
    "boxes.csv": (read_boxes, b"frame track left top width height\n1 2 3 4 5 6\n"),
    "points.csv": (read_first_part, b"x y score\n1 2 3 4 5 6\n"),
    "times.csv": (lambda path: list(read_spans(path, range(10**4))), b"track start end\n1 2 3 4 5 6\n"),
    "study.csv": (read_observations, b"day,length\n1,2.5\n2,3\n"),
    "rectangles.csv": (read_rectangles, b"1,2,3,4\n"),
    "dlc.csv": (read_first_part, b"scorer,a,a,a\nbodyparts,eye,eye,eye\ncoords,x,y,likelihood\n0,1.5,2,0.9\n"),
    "worms.csv": (read_worms_ids, b"ScientificName,AphiaID\nAmphiprion clarkii,1\n"),
    "agent.toml": (lambda path: read_config(path, AgentConfig), (ROOT / "firmware_config/tank.toml").read_bytes()),
    "coco.json": (read_keypoints, COCO),
    "a.polygons.json": (read_outlines, b'[{"frame": 1, "polygon": [1, 2, 3, 4, 5, 6]}]'),
    "manifest.json": (lambda path: read_manifest(path.parent), (SHIPPED / "detector/manifest.json").read_bytes()),
}


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_a_damaged_file_is_read_or_named(tmp_path, name, data):
    read, clean = FILES[name]
    # Two of the files refer to these.
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((20, 20, 3), np.uint8))
    (tmp_path / "model.onnx").touch()
    path = tmp_path / name
    path.write_bytes(clean)
    assert read(path) is not None

    path.write_bytes(data.draw(damaged(clean)))
    try:
        read(path)
    except (InputError, BundleError) as error:
        assert name in str(error) or str(tmp_path) in str(error)


@given(st.data())
def test_a_damaged_batch_is_read_or_refused(data):
    packed = pack_batch(Batch(epoch="e", batch="b"), [(1, "{}")])[0]
    assert unpack_batch(packed) == Batch(epoch="e", batch="b", records=[(1, {})])
    damaged_after_packing = data.draw(damaged(packed))
    damaged_before_packing = zlib.compress(data.draw(damaged(zlib.decompress(packed))))
    for payload in (damaged_after_packing, damaged_before_packing):
        with suppress(MessageError):
            assert isinstance(unpack_batch(payload), Batch)


@given(st.data())
def test_a_damaged_chunk_is_read_or_refused(data):
    chunk = Chunk(ChunkHead(order="o", offset=0), b"a\nb")
    assert Chunk.unpacked(chunk.packed()) == chunk
    with suppress(MessageError):
        assert Chunk.unpacked(data.draw(damaged(chunk.packed()))).head.offset >= 0


@given(damaged_text('{"source": "a"}'))
def test_a_video_with_a_damaged_comment_is_no_saved_clip(comment):
    assert SavedClip.of({"comment": comment}) is None


@given(damaged_text("2024-06-01T09:30+08:00"))
def test_a_mistyped_start_is_read_or_refused(start):
    with suppress(InputError):
        assert 1900 < parse_start(start).year <= 3000


@given(damaged_text("0,0,40,0,40,30").filter(bool))
def test_mistyped_corners_are_read_or_refused(corners):
    with suppress(InputError):
        assert tank_from_options(circle=None, rectangle=None, polygon=corners).area > 0
