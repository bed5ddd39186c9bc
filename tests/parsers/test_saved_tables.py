"""Every reader of tables gives the same for a file, however it was saved."""

import csv
import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.evaluation.behaviour_labels import read_spans
from shoalwatch_agent.evaluation.sequences import read_rectangles
from shoalwatch_agent.files.box_tables import read_boxes, read_truth
from shoalwatch_agent.files.point_ranges import selections
from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_agent.service.config import DeviceConfig
from shoalwatch_explorer.study.table import read_observations
from shoalwatch_sync.support.config import read_config

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def boxes_in(path):
    table = read_boxes(path)
    return np.column_stack([table.frames, table.tracks, table.boxes])


def points_in(path):
    table = read_points(path)
    return table.values(table.parts[0])


def times_in(path):
    return [(span.track, span.start_s, span.end_s) for span in read_spans(path, range(10**4))]


def measurements_in(path):
    return read_observations(path).values


class Kind(NamedTuple):
    header: str
    read: Callable
    whole_columns: int
    """How many of the first columns hold whole numbers."""


KINDS = {
    "boxes": Kind("frame track left top width height", boxes_in, whole_columns=2),
    "points": Kind("x y score", points_in, whole_columns=0),
    "times": Kind("track start end", times_in, whole_columns=1),
    "study": Kind("day length weight", measurements_in, whole_columns=1),
    "rectangles": Kind("left top width height", read_rectangles, whole_columns=0),
}


class Saving(NamedTuple):
    marks: tuple[str, str]
    """The delimiter, and the decimal mark."""
    line_ending: str
    encoding: str
    case_of_header: Callable
    quoting: int
    has_title: bool
    has_blank_row: bool

    def as_bytes(self, header, values):
        delimiter, decimal_mark = self.marks
        rows = [[f"{value:g}".replace(".", decimal_mark) for value in row] for row in values]
        if self.has_blank_row:
            rows.insert(1, [""] * values.shape[1])
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=self.line_ending, quoting=self.quoting)
        if self.has_title:
            writer.writerows([["Récif nord - été"], []])
        writer.writerow(self.case_of_header(header).split())
        writer.writerows(rows)
        return text.getvalue().encode(self.encoding)


SAVINGS = st.builds(
    Saving,
    marks=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    line_ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(ENCODINGS),
    case_of_header=st.sampled_from([str.lower, str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    has_title=st.booleans(),
    has_blank_row=st.booleans(),
)


@pytest.mark.parametrize("name", KINDS)
@given(saving=SAVINGS, seed=st.integers(0, 999), rows=st.integers(1, 6))
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, saving, seed, rows):
    kind = KINDS[name]
    shape = (rows, len(kind.header.split()))
    values = np.sort(np.random.default_rng(seed).uniform(1, 3000, shape).round(2))  # So that ends follow starts.
    values[:, : kind.whole_columns] = values[:, : kind.whole_columns].round()
    path = tmp_path / "table.csv"
    path.write_bytes(saving.as_bytes(kind.header, values))
    assert np.array_equal(kind.read(path), values)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("name", ["Bodø", "Île d'Yeu", "Müller's Reef, 5 °C", "São Tomé €"])
def test_names_keep_their_letters_in_any_encoding(tmp_path, encoding, name):
    (tmp_path / "a.toml").write_bytes(f'[site]\r\nname = "{name}"\r\n'.encode(encoding))
    (tmp_path / "a.csv").write_bytes(f'site,length\r\n"{name}",1\r\nb,2\r\n'.encode(encoding))
    assert read_config(tmp_path / "a.toml", DeviceConfig).site.name == name
    assert read_observations(tmp_path / "a.csv", ["site"]).factors == {"site": [name, "b"]}


@given(st.lists(st.sampled_from(["average", "Mean", "sum", "total", "low"]), min_size=1, max_size=5), st.booleans())
def test_a_group_may_be_called_total_and_only_a_trailing_total_is_dropped(tmp_path, caplog, groups, wants_total):
    levels = groups + groups
    lines = ["feed,length", *(f"{level},{length}" for length, level in enumerate(levels))]
    line_of_total = len(lines) + 1
    has_total = wants_total and "total" not in groups
    if has_total:
        lines.append("Total:,99")
    (tmp_path / "a.csv").write_text("\n".join(lines))
    caplog.clear()
    assert read_observations(tmp_path / "a.csv", ["feed"]).factors["feed"] == levels
    assert (f"line {line_of_total}: passed over" in caplog.text) == has_total


def test_spaces_of_any_kind_make_one_group(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,tank\n1,2,Tank 1\n3,4,Tank\N{NO-BREAK SPACE}1\n5,6,Tank 1\N{NO-BREAK SPACE}\n")
    found = selections(read_points(tmp_path / "a.csv"), least_confidence=0, fps=None, window_s=0, by="tank")
    assert [group for group, _, _ in found] == ["Tank 1"]


def test_a_box_marked_0_is_ignored_in_truth_and_kept_elsewhere(tmp_path):
    (tmp_path / "gt.txt").write_text("1,1,0,0,9,9,1,1,1\n1,2,50,50,9,9,0,8,1\n")
    assert read_truth(tmp_path / "gt.txt").tracks.tolist() == [1]
    assert read_boxes(tmp_path / "gt.txt").tracks.tolist() == [1, 2]
