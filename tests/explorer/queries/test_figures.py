"""The summaries, and the explorer's figures, against sums made afresh from the records."""

import json
import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from harness.records import analysis, clip, deliver, exported_text, query, sighted
from harness.support import table
from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clip_pages import listing
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.figures import Figures
from shoalwatch_explorer.queries.selection import Selection
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.records import Clip

START_MINUTES = (0, 10, 70, 1500)


class Verdict(NamedTuple):
    track: int
    verdict: str


def numbered_clip(number, is_late, seen, **changes):
    minute = START_MINUTES[number]
    if is_late:
        minute += 20
    return sighted(f"c{number}", seen, minute=minute, timezone="Asia/Kolkata", **changes)


SPECIES = st.sampled_from(["A a", "B b", None])
CERTAINTIES = st.sampled_from([0.5, 0.7, 0.95])
CLIPS = st.builds(
    numbered_clip,
    number=st.integers(0, 3),
    is_late=st.booleans(),
    seen=st.lists(st.tuples(SPECIES, CERTAINTIES, st.integers(0, 5), st.integers(1, 4)), max_size=5),
    revision=st.integers(0, 2),
    analysis=st.sampled_from("ab"),
    view=st.sampled_from(["clear", "murky"]),
    observed_s=st.sampled_from([0, 300, 600]),
)
VERDICTS = st.builds(Verdict, st.integers(0, 9), st.sampled_from(["confirmed", "corrected", "rejected", "withdrawn"]))
ANALYSES = st.builds(analysis, st.sampled_from("ab"), st.integers(0, 3))
FILTERS = st.builds(
    Filters,
    species=st.sampled_from([[], ["A a"], ["C c"]]),
    certainty=st.sampled_from([0, 70, 90]),
    reviewed=st.booleans(),
    analysis=st.sampled_from([None, "a"]),
    hour=st.sampled_from([[], [17], [18, 19]]),
    view=st.sampled_from([[], ["clear"]]),
)


class Fish(NamedTuple):
    """It is in view from its first second to its last, both included."""

    species: str
    first_s: float
    last_s: float

    @property
    def in_view_s(self):
        return self.last_s - self.first_s + 1


@dataclass
class Expected:
    clips: int = 0
    observed_s: float = 0
    tracks: int = 0
    fish_s: float = 0
    max_n: int = 0
    named_fish_s: Counter = field(default_factory=Counter)
    """By species, whichever were chosen."""

    @property
    def diversity(self):
        shares = [seconds / self.named_fish_s.total() for seconds in self.named_fish_s.values()]
        return -sum(share * math.log(share) for share in shares)


def records_that_pass(connection, filters):
    current = {(row.id, row.analysis) for row in connection.execute(select(tables.clips).filter_by(current=True))}
    for body in connection.execute(select(tables.records.c.body).filter_by(kind="clip")).scalars().all():
        record = Clip.model_validate_json(zlib.decompress(body))
        if filters.analysis and record.analysis != filters.analysis:
            continue
        if not filters.analysis and (record.id, record.analysis) not in current:
            continue
        if filters.hour and record.start.astimezone(ZoneInfo(record.timezone)).hour not in filters.hour:
            continue
        if filters.view and record.view not in filters.view:
            continue
        yield record


def fish_that_count(connection, record, filters):
    """Those of any species."""
    applied = select(tables.verdicts).filter_by(clip=record.id, analysis=record.analysis, applied=True)
    verdicts = connection.execute(applied).all() if filters.reviewed else []
    judged_as = {verdict.track: verdict.species for verdict in verdicts}
    for seen in record.sightings:
        species = seen.species if seen.sure else "unidentified fish"
        certainty = seen.certainty
        if seen.track in judged_as:
            species = judged_as[seen.track]
            certainty = 1
        if species and certainty >= filters.certainty / 100:
            (stretch,) = seen.present
            yield Fish(species, *stretch)
    for verdict in verdicts:
        if verdict.track == tables.NO_TRACK and record.observed_s:  # A person saw a fish that this analysis missed.
            place = connection.execute(select(tables.judgements.c.place).filter_by(id=verdict.judgement)).scalar_one()
            ((first_s, end_s),) = json.loads(place)["present"]
            yield Fish(verdict.species, first_s, end_s - 1)


def recomputed(connection, filters):
    expected = Expected()
    for record in records_that_pass(connection, filters):
        expected.clips += 1
        expected.observed_s += record.observed_s
        chosen = []
        for fish in fish_that_count(connection, record, filters):
            if fish.species != "unidentified fish":
                expected.named_fish_s[fish.species] += fish.in_view_s
            if not filters.species or fish.species in filters.species:
                chosen.append(fish)
        expected.tracks += len(chosen)
        expected.fish_s += sum(fish.in_view_s for fish in chosen)
        for second in range(10):
            in_view = [fish for fish in chosen if fish.first_s <= second <= fish.last_s]
            expected.max_n = max(expected.max_n, len(in_view))
    return expected


def make_empty(master):
    """The fixture is shared by all of Hypothesis's examples."""
    with master.begin() as connection:
        for name in tables.metadata.tables.keys() - {"meta"}:
            connection.execute(tables.metadata.tables[name].delete())


def judge_first_clip(master, verdict):
    with writing(master) as connection:
        row = connection.execute(select(tables.clip_counts).filter_by(species="all fish", reviewed=False)).first()
        if row and row.tracks:
            key = ("reef", row.clip, row.analysis)
            judge(connection, key, [verdict.track % row.tracks], verdict.verdict, "C c", "test", utc_now())


def check_totals(master, cubes, filters):
    with master.connect() as connection:
        expected = recomputed(connection, filters)
        cube = cubes.current(connection)
        listed = listing(connection, cube, filters, skip=0)
    total = Figures(Selection(cube, filters)).total()
    rows = table(exported_text(master, "clips", **filters.model_dump()))
    assert total["clips"] == expected.clips
    assert listed["total"] == expected.clips
    assert len(listed["clips"]) == expected.clips
    assert len(rows) == expected.clips
    if not expected.observed_s:
        assert total["max_n"] is None
        assert total["mean_count"] is None
        assert total["richness"] is None
        return
    assert total["max_n"] == expected.max_n
    assert total["tracks"] == expected.tracks
    assert total["richness"] == len(expected.named_fish_s)
    assert total["mean_count"] == pytest.approx(expected.fish_s / expected.observed_s, abs=1e-4)
    assert total["diversity"] == pytest.approx(expected.diversity, abs=1e-3)
    assert sum(int(row["tracks"] or 0) for row in rows) == expected.tracks


@settings(max_examples=40)
@given(st.lists(CLIPS | VERDICTS | ANALYSES, min_size=3, max_size=12), st.lists(FILTERS, min_size=3, max_size=3))
def test_totals_hold_after_late_repeated_and_revised_records_a_second_analysis_and_verdicts(master, events, choices):
    make_empty(master)
    cubes = CubeKeeper()
    for event in (*events, events[0]):
        if isinstance(event, Verdict):
            judge_first_clip(master, event)
        else:
            deliver(master, event)
        with master.connect() as connection:
            cubes.current(connection)  # So that it is brought up to date step by step.
    for filters in choices:
        check_totals(master, cubes, filters)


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
    for hours in (0, 1, 24 * 70):  # The clocks go back after the first, and the last is on 3 January 2021.
        deliver(master, clip(f"c{hours}", start=start + timedelta(hours=hours), timezone="Europe/Oslo"))
    with master.connect() as connection:
        figures = Figures(Selection(CubeKeeper().current(connection), Filters()))
    assert figures.curve("max_n", "hour")["clips"][1:3] == [1, 2]
    assert [bar["key"] for bar in figures.facets("max_n")["week"] if bar["clips"]] == [43, 53]
    assert len(table(exported_text(master, "clips", week=[53], year=[2021], day=[7]))) == 1
