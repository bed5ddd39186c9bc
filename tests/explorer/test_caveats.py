"""Lower bounds and night mode, from a device's record to what people pull."""

import json
import zipfile
from collections import Counter

import pytest

from harness.records import clip, deliver, exported_text, place_of, query
from harness.support import shoalwatch, table
from shoalwatch_agent.summaries.windows import prevailing
from shoalwatch_sync.identities import content_hash
from shoalwatch_sync.records import RECORD, Deployment, SchoolMetrics, Window

PLACE = Deployment(id="d", camera="cam1", profile="reef", site=None, timezone=None, latitude=1, longitude=2)
DENSE = Window(
    start_s=0,
    end_s=10,
    observed_s=10,
    view="crowded",
    fish=21,
    max_n=30,
    activity=9,
    measures=None,
    lower_bound=True,
    school=SchoolMetrics(speed_bl_s=0.6),
)


@pytest.fixture
def filled(master):
    deliver(
        master,
        PLACE,
        clip("day", 0, max_n=2),
        clip("night", 10, max_n=7, view="night", view_s={"night": 400, "clear": 200}),
        clip("school", 20, max_n=30, view="crowded", lower_bound=True, windows=[DENSE]),
    )
    return master


def test_a_clip_has_the_newer_schema_only_if_it_needs_it():
    plain = json.loads(clip().model_dump_json())
    assert plain["schema"] == 1
    assert "lower_bound" not in plain
    for newer in (clip(lower_bound=True), clip(view_s={"handled": 1}), clip(windows=[DENSE])):
        assert json.loads(newer.model_dump_json())["schema"] == 2
        assert content_hash(RECORD.validate_json(newer.model_dump_json())) == content_hash(newer)


def test_a_view_with_any_night_in_it_is_not_called_clear():
    assert prevailing(Counter(clear=590, night=10)) == "night"
    assert prevailing(Counter(dark=590, night=10)) == "dark"


@pytest.mark.parametrize("name", ["clips", "counts"])
def test_tables_mark_lower_bounds_and_night(filled, name):
    rows = {row["clip"]: (row["lower_bound"], float(row["night_s"])) for row in table(exported_text(filled, name))}
    assert rows == {"day": ("false", 0), "night": ("false", 400), "school": ("true", 0)}


def test_a_reef_cameras_windows_have_the_schools_speed(filled):
    (window,) = table(exported_text(filled, "windows"))
    assert window["lower_bound"] == "true"
    assert window["speed_bl_s"] == "0.6"


def test_the_views_mark_them_and_a_lower_bound_is_not_averaged_as_a_count(filled):
    assert query(filled, "SELECT clip FROM v_clips WHERE lower_bound") == [("school",)]
    assert query(filled, "SELECT DISTINCT clip FROM v_counts WHERE night_s > 0") == [("night",)]
    assert query(filled, "SELECT clips, lower_bound_clips, night_clips FROM v_hourly_effort") == [(3, 1, 1)]
    means = query(filled, "SELECT metric, mean FROM v_tank_hours WHERE metric IN ('fish', 'fish_at_least')")
    assert means == [("fish_at_least", 21)]


@pytest.mark.parametrize(("view", "max_n", "lower_bound_clips"), [("clear", 2, 0), ("night", 7, 0), ("crowded", 30, 1)])
def test_the_explorer_keeps_them_apart(filled, serve, view, max_n, lower_bound_clips):
    total = serve(filled).json("/explore", view=view)["total"]
    assert total["max_n"] == max_n
    assert total["lower_bound_clips"] == lower_bound_clips


@pytest.mark.parametrize(
    ("what", "file", "column"),
    [("dwca", "occurrence.csv", "occurrenceRemarks"), ("camtrap-dp", "observations.csv", "observationComments")],
)
def test_archives_carry_them_as_remarks(filled, tmp_path, what, file, column):
    shoalwatch("export", what, "--db", place_of(filled), "--out", tmp_path / "out.zip")
    day, night, school = (row[column] for row in table(zipfile.Path(tmp_path / "out.zip", file).read_text()))
    assert day == ""
    assert "night mode" in night
    assert "lower bounds" in school
