"""The summaries, and the explorer's figures, against sums made afresh from the records."""

import json
import math
import zlib
from collections import defaultdict
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from harness.support import analysis, clip, deliver, exported_text, query, sighted, table
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import listing
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.explore import Selection
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.records import Clip

SIGHTINGS = st.lists(
    st.tuples(
        st.sampled_from(["A a", "B b", None]), st.sampled_from([0.5, 0.7, 0.95]), st.integers(0, 5), st.integers(1, 4)
    ),
    max_size=5,
)
CLIPS = st.builds(
    lambda name, late, seen, **more: sighted(
        f"c{name}", seen, minute=[0, 10, 70, 1500][name] + 20 * late, timezone="Asia/Kolkata", **more
    ),
    name=st.integers(0, 3),
    late=st.booleans(),
    seen=SIGHTINGS,
    revision=st.integers(0, 2),
    analysis=st.sampled_from("ab"),
    view=st.sampled_from(["clear", "murky"]),
    observed_s=st.sampled_from([0, 300, 600]),
)
VERDICTS = st.tuples(st.integers(0, 9), st.sampled_from(["confirmed", "corrected", "rejected", "withdrawn"]))
FILTERS = st.builds(
    Filters,
    species=st.sampled_from([[], ["A a"], ["C c"]]),
    certainty=st.sampled_from([0, 70, 90]),
    reviewed=st.booleans(),
    analysis=st.sampled_from([None, "a"]),
    hour=st.sampled_from([[], [17], [18, 19]]),
    view=st.sampled_from([[], ["clear"]]),
)


def recomputed(connection, filters):
    current = {(row.id, row.analysis) for row in connection.execute(select(tables.clips).filter_by(current=True))}
    applied = connection.execute(select(tables.verdicts).filter_by(applied=True)).all()
    verdicts = {(row.clip, row.analysis, row.track): row.species for row in applied}
    places = dict(connection.execute(select(*tables.judgements.c["id", "place"])).all())
    figures, fish_s = defaultdict(float), defaultdict(float)
    for body in connection.execute(select(tables.records.c.body).filter_by(kind="clip")).scalars():
        one = Clip.model_validate_json(zlib.decompress(body))
        hour = one.start.astimezone(ZoneInfo(one.timezone)).hour
        counts = one.analysis == filters.analysis if filters.analysis else (one.id, one.analysis) in current
        if not counts or hour not in (filters.hour or [hour]) or one.view not in (filters.view or [one.view]):
            continue
        figures["clips"] += 1
        figures["observed_s"] += one.observed_s
        stays = []
        for seen in one.sightings:
            name, certainty = seen.species if seen.sure else "unidentified fish", seen.certainty
            if filters.reviewed and (key := (one.id, one.analysis, seen.track)) in verdicts:
                name, certainty = verdicts[key], 1
            if name and certainty >= filters.certainty / 100:
                ((first, last),) = seen.present
                fish_s[name] += last - first + 1
                stays += [(first, last)] * (filters.species in ([], [name]))
        for row in applied if filters.reviewed and one.observed_s else ():
            if (row.clip, row.analysis, row.track) == (one.id, one.analysis, tables.NO_TRACK):
                ((first, end),) = json.loads(places[row.judgement])["present"]
                fish_s[row.species] += end - first
                stays += [(first, end - 1)] * (filters.species in ([], [row.species]))
        figures["tracks"] += len(stays)
        figures["fish_s"] += sum(last - first + 1 for first, last in stays)
        figures["max_n"] = max(figures["max_n"], *(sum(a <= t <= b for a, b in stays) for t in range(10)))
    named = [seconds for name, seconds in fish_s.items() if name != "unidentified fish"]
    return figures, len(named), -sum(s / sum(named) * math.log(s / sum(named)) for s in named)


@settings(max_examples=40)
@given(
    st.lists(CLIPS | VERDICTS | st.builds(analysis, st.sampled_from("ab"), st.integers(0, 3)), min_size=3, max_size=12),
    st.lists(FILTERS, min_size=3, max_size=3),
)
def test_totals_hold_after_late_repeated_and_revised_records_a_second_analysis_and_verdicts(master, events, choices):
    cubes = CubeKeeper()
    with master.begin() as connection:
        for name in tables.metadata.tables.keys() - {"meta"}:
            connection.execute(tables.metadata.tables[name].delete())
    for event in (*events, events[0]):
        if not isinstance(event, tuple):
            deliver(master, event)
        with writing(master) as connection:
            if (
                isinstance(event, tuple)
                and (
                    row := connection.execute(
                        select(tables.clip_counts).filter_by(species="all fish", reviewed=False)
                    ).first()
                )
                and row.tracks
            ):
                judge(
                    connection,
                    ("reef", row.clip, row.analysis),
                    [event[0] % row.tracks],
                    event[1],
                    "C c",
                    "test",
                    utc_now(),
                )
            cubes.current(connection)  # So that it is brought up to date step by step.
    for filters in choices:
        with master.connect() as connection:
            (expected, richness, diversity), cube = recomputed(connection, filters), cubes.current(connection)
            total, listed = Selection(cube, filters).total(), listing(connection, cube, filters, 0)
        rows = table(exported_text(master, "clips", **filters.model_dump()))
        assert total["clips"] == listed["total"] == len(listed["clips"]) == len(rows) == expected["clips"]
        if not expected["observed_s"]:
            assert (total["max_n"], total["mean_count"], total["richness"]) == (None, None, None)
            continue
        assert (total["max_n"], total["tracks"], total["richness"]) == (expected["max_n"], expected["tracks"], richness)
        assert total["mean_count"] == pytest.approx(expected["fish_s"] / expected["observed_s"], abs=1e-4)
        assert total["diversity"] == pytest.approx(diversity, abs=1e-3)
        assert sum(int(row["tracks"] or 0) for row in rows) == expected["tracks"]


def test_the_views_agree_with_the_exports(master):
    deliver(
        master,
        sighted("p", [("A a", 0.9, 0, 3), ("A a", 0.9, 2, 3)]),
        sighted("q", [("A a", 0.9, 0, 3)], minute=10),
        clip("blind", 20, observed_s=0),
    )
    with writing(master) as connection:
        judge(connection, ("reef", "p", "a"), [0], "rejected", None, "test", utc_now())
    assert query(master, "SELECT clip, max_n, mean_count FROM v_clips ORDER BY start_utc") == [
        ("p", 2, 0.01),
        ("q", 1, 0.005),
        ("blind", None, None),
    ]
    assert query(master, "SELECT max_n, fish_s, tracks FROM v_hourly_counts WHERE species = 'A a'") == [(2, 9, 3)]
    for view, tracks in (("v_counts", 3), ("v_reviewed_counts", 2)):
        assert query(master, f"SELECT sum(tracks) FROM {view} WHERE species = 'A a'") == [(tracks,)]


def test_the_calendar_follows_iso_weeks_and_a_repeated_hour_of_autumn(master):
    start = clip().start.replace(year=2020, month=10, day=25, hour=0)
    deliver(master, *(clip(f"c{k}", start=start + timedelta(hours=k), timezone="Europe/Oslo") for k in (0, 1, 24 * 70)))
    with master.connect() as connection:
        selection = Selection(CubeKeeper().current(connection), Filters())
    assert selection.curve("max_n", "hour")["clips"][1:3] == [1, 2]
    assert [bar["key"] for bar in selection.facets("max_n")["week"] if bar["clips"]] == [43, 53]
    assert len(table(exported_text(master, "clips", week=[53], year=[2021], day=[7]))) == 1
