"""Every parser gives the same for a file however it was saved, and for anything else a result or a named cause."""

import csv
import io
import resource
import zlib
from contextlib import suppress
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.support import ROOT, film, shoalwatch
from shoalwatch.commands.export import _worms_ids
from shoalwatch.commands.home_range import _tank
from shoalwatch_agent.evaluation.behaviour_labels import _spans
from shoalwatch_agent.evaluation.keypoints import read_keypoints
from shoalwatch_agent.evaluation.outlines import read_outlines
from shoalwatch_agent.evaluation.sequences import read_rectangles
from shoalwatch_agent.files.box_tables import read_boxes, read_truth
from shoalwatch_agent.files.point_ranges import selections
from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_agent.service.config import AgentConfig, DeviceConfig
from shoalwatch_agent.video.start_time import parse_start, start_time
from shoalwatch_explorer.study.table import read_observations
from shoalwatch_models.bundle import SHIPPED, BundleError, read_manifest
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.config import read_config
from shoalwatch_sync.wire.orders import Chunk, ChunkHead
from shoalwatch_sync.wire.protocol import Batch, MessageError, pack_batch, unpack_batch
from shoalwatch_sync.wire.saved_clip import SavedClip

# Each table's header, how to read it, and which of its columns hold whole numbers.
TABLES = {
    "boxes": ("frame track left top width height", lambda p: np.c_[(t := read_boxes(p)).frames, t.tracks, t.boxes], 2),
    "points": ("x y score", lambda p: (t := read_points(p)).values(t.parts[0]), 0),
    "times": ("track start end", lambda p: [span[:3] for span in _spans(p, range(10**4))], 1),
    "study": ("day length weight", lambda p: read_observations(p).values, 1),
    "rectangles": ("left top width height", read_rectangles, 0),
}
SAVING = st.fixed_dictionaries(
    {
        "dialect": st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "title": st.sampled_from([[], [["Récif nord - été"], []]]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "blank": st.booleans(),
    }
)


@pytest.mark.parametrize("kind", TABLES)
@given(saving=SAVING, seed=st.integers(0, 999), count=st.integers(1, 6))
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, kind, saving, seed, count):
    header, read, whole = TABLES[kind]
    values = np.sort(np.random.default_rng(seed).uniform(1, 3000, (count, len(header.split()))).round(2))
    values[:, :whole] = values[:, :whole].round()
    rows = [[f"{value:g}".replace(".", saving["dialect"][1]) for value in row] for row in values]
    rows[1:1] = [[""] * values.shape[1]] * saving["blank"]
    style = {"delimiter": saving["dialect"][0], "lineterminator": saving["ending"], "quoting": saving["quoting"]}
    csv.writer(text := io.StringIO(), **style).writerows([*saving["title"], saving["case"](header).split(), *rows])
    (path := tmp_path / "table.csv").write_bytes(text.getvalue().encode(saving["encoding"]))
    assert np.array_equal(read(path), values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Bodø", "Île d'Yeu", "Müller's Reef, 5 °C", "São Tomé €"])
def test_names_keep_their_letters_in_any_encoding(tmp_path, encoding, name):
    (tmp_path / "a.toml").write_bytes(f'[site]\r\nname = "{name}"\r\n'.encode(encoding))
    (tmp_path / "a.csv").write_bytes(f'site,length\r\n"{name}",1\r\nb,2\r\n'.encode(encoding))
    assert read_config(tmp_path / "a.toml", DeviceConfig).site.name == name
    assert read_observations(tmp_path / "a.csv", ["site"]).factors == {"site": [name, "b"]}


@given(st.lists(st.sampled_from(["average", "Mean", "sum", "total", "low"]), min_size=1, max_size=5), st.booleans())
def test_a_group_may_be_called_total_and_only_a_trailing_total_is_dropped(tmp_path, caplog, levels, has_total):
    lines = [f"{level},{k}" for k, level in enumerate(levels * 2)]
    has_total &= "total" not in levels
    (tmp_path / "a.csv").write_text("\n".join(["feed,length", *lines, *["Total:,99"] * has_total]))
    caplog.clear()
    assert read_observations(tmp_path / "a.csv", ["feed"]).factors["feed"] == levels * 2
    assert (f"line {len(lines) + 2}: passed over" in caplog.text) == has_total


def test_spaces_of_any_kind_make_one_group(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,tank\n1,2,Tank 1\n3,4,Tank\N{NO-BREAK SPACE}1\n5,6,Tank 1\N{NO-BREAK SPACE}\n")
    assert [group for group, _, _ in selections(read_points(tmp_path / "a.csv"), 0, None, 0, "tank")] == ["Tank 1"]


def test_a_box_marked_0_is_ignored_in_truth_and_kept_elsewhere(tmp_path):
    (tmp_path / "gt.txt").write_text("1,1,0,0,9,9,1,1,1\n1,2,50,50,9,9,0,8,1\n")
    assert read_truth(tmp_path / "gt.txt").tracks.tolist() == [1]
    assert read_boxes(tmp_path / "gt.txt").tracks.tolist() == [1, 2]


def damaged(clean):
    """Up to three pieces of `clean` are replaced."""
    pieces = st.sampled_from([b"", b"nan", b"-1", b"1e999", b'"', b",", b";", b"\n", b"\0", b"\xff", b"[", b"9" * 30])
    cuts = st.lists(st.tuples(st.integers(0, len(clean)), st.integers(0, 6), pieces), min_size=1, max_size=3)

    def cut(edits):
        content = clean
        for start, length, piece in edits:
            content = content[:start] + piece + content[start + length :]
        return content

    return cuts.map(cut)


COCO = b"""{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "keypoints": ["snout", "tail"]}],
"annotations": [{"image_id": 1, "category_id": 1, "keypoints": [2, 3, 2, 12, 9, 2], "bbox": [1, 1, 14, 10]}]}"""
FILES = {
    **{f"{kind}.csv": (read, f"{header}\n1 2 3 4 5 6\n".encode()) for kind, (header, read, _) in TABLES.items()},
    "study.csv": (read_observations, b"day,length\n1,2.5\n2,3\n"),
    "rectangles.csv": (read_rectangles, b"1,2,3,4\n"),
    "dlc.csv": (TABLES["points"][1], b"scorer,a,a,a\nbodyparts,eye,eye,eye\ncoords,x,y,likelihood\n0,1.5,2,0.9\n"),
    "worms.csv": (_worms_ids, b"ScientificName,AphiaID\nAmphiprion clarkii,1\n"),
    "agent.toml": (lambda path: read_config(path, AgentConfig), (ROOT / "firmware_config/tank.toml").read_bytes()),
    "coco.json": (read_keypoints, COCO),
    "a.polygons.json": (read_outlines, b'[{"frame": 1, "polygon": [1, 2, 3, 4, 5, 6]}]'),
    "manifest.json": (lambda path: read_manifest(path.parent), (SHIPPED / "detector/manifest.json").read_bytes()),
}


@pytest.mark.parametrize("name", FILES)
@given(data=st.data())
def test_a_damaged_file_is_read_or_named(tmp_path, name, data):
    (read, clean), path = FILES[name], tmp_path / name
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((20, 20, 3), np.uint8))
    (tmp_path / "model.onnx").touch()
    path.write_bytes(clean)
    assert read(path) is not None
    path.write_bytes(data.draw(damaged(clean)))
    try:
        read(path)
    except (InputError, BundleError) as error:
        assert name in str(error) or str(tmp_path) in str(error)


@given(st.data())
def test_a_damaged_message_is_read_or_refused(data):
    batch, chunk = Batch(epoch="e", batch="b", records=[(1, {})]), Chunk(ChunkHead(order="o", offset=0), b"a\nb")
    packed = pack_batch(Batch(epoch="e", batch="b"), [(1, "{}")])[0]
    assert (unpack_batch(packed), Chunk.unpacked(chunk.packed())) == (batch, chunk)
    for payload in (data.draw(damaged(packed)), zlib.compress(data.draw(damaged(zlib.decompress(packed))))):
        with suppress(MessageError):
            assert isinstance(unpack_batch(payload), Batch)
    with suppress(MessageError):
        assert Chunk.unpacked(data.draw(damaged(chunk.packed()))).head.offset >= 0
    assert SavedClip.of({"comment": data.draw(damaged(b'{"source": "a"}')).decode(errors="replace")}) is None


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1), timezones=st.none()),  # noqa: DTZ001
    st.sampled_from(["%Y%m%d%H%M%S", "%Y-%m-%d_%H-%M-%S", "%Y%m%dT%H%M%SZ", "%Y-%m-%d at %I.%M.%S %p"]),
    st.sampled_from(["{}", "cam1_{}", "{} (2)", "récif #3 {}"]),
)
def test_a_time_in_a_name_is_found(tmp_path, time, form, name):
    (path := tmp_path / f"{name.format(time.strftime(form))}.MP4").touch()
    found = start_time(path, None, None, "UTC")
    assert (found.utc, found.source) == (time.replace(microsecond=0, tzinfo=UTC), "name")


@given(damaged(b"2024-06-01T09:30+08:00"), damaged(b"0,0,40,0,40,30"))
def test_a_mistyped_option_is_read_or_refused(start, corners):
    with suppress(InputError):
        assert 1900 < parse_start(start.decode(errors="replace")).year <= 3000
    with suppress(InputError):
        assert not corners or _tank(None, None, corners.decode(errors="replace")).area > 0


def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1000**3,) * 2)

    (tmp_path / "bundle").mkdir()
    for name in ("huge.toml", "bundle/model.onnx", "bundle/manifest.json", "video.csv"):
        with (tmp_path / name).open("wb") as file:
            file.write(b"\xff")
            file.truncate(5 * 1000**3)
    (tmp_path / "model.toml").write_text('[[cameras]]\ndetection.model = "bundle"')
    (tmp_path / "many.toml").write_text("".join(f'[[cameras]]\nid = "{n}"\n' for n in range(17)))
    (tmp_path / "wide.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C444\nFRAME\n")
    (tmp_path / "crowd.txt").write_text("".join(f"1,-1,{k},0,9,9,1\n" for k in range(10_000)))
    film(tmp_path / "a.mp4", 1)
    for more, message in (
        (["a.mp4", "--config", "huge.toml"], "limit of 1 MB"),
        (["a.mp4", "--config", "model.toml"], "limit of 200 MB"),
        (["a.mp4", "--config", "many.toml"], "limit of 16 cameras"),
        (["a.mp4", "--boxes", "video.csv"], "limit of 200 MB"),
        (["a.mp4", "--boxes", "crowd.txt"], "limit of 2,000 boxes"),
        (["wide.y4m"], "limit of 8192"),
    ):
        assert message in shoalwatch("analyse", *more, "--out", "out", code=1, cwd=tmp_path, preexec_fn=capped).stderr
