"""What people have said stays with the same fish, whatever analyses the footage afterwards."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.support import analysis, deliver, exported_text, sighted, table
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.master import tables
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.records import Paths, TrackPath

WRASSE = "Labrus bergylta"


def analysed(name, fish, clip="c", **changes):
    """Each fish is its height in the picture, its first second and its length of stay. All swim to the right."""
    record = sighted(clip, [("A a", 0.9, first, length) for _, first, length in fish], analysis=name, **changes)
    tracks = [
        TrackPath(track=track, size=50, points=[(10 * t, 30 * t, height) for t in range(first, first + length)])
        for track, (height, first, length) in enumerate(fish)
    ]
    return record, Paths(id=paths_id(clip, name), clip=clip, analysis=name, tracks=tracks)


def say(master, track, verdict, species=None, by="ana", name="a", **options):
    with writing(master) as connection:
        judge(connection, ("reef", "c", name), [track], verdict, species, by, utc_now(), **options)


def verdicts(master, *columns):
    return [tuple(row[name] for name in columns) for row in table(exported_text(master, "verdicts"))]


def reviewed(master):
    return {row["species"]: int(row["tracks"]) for row in table(exported_text(master, "counts", reviewed=True))}


@given(st.permutations(range(4)), st.randoms(use_true_random=False))
def test_a_verdict_follows_its_fish_among_others_in_view_at_the_same_time(master, order, shuffler):
    with master.begin() as connection:
        for name in tables.metadata.tables.keys() - {"meta"}:
            connection.execute(tables.metadata.tables[name].delete())
    deliver(master, analysis("a", 0), *analysed("a", [(100 * k, 2, 8) for k in range(4)]))
    say(master, 1, "corrected", WRASSE)
    say(master, 3, "rejected")
    again = [analysis("b", 1), *analysed("b", [(100 * k + 15, 3, 8) for k in order])]
    shuffler.shuffle(again)
    for record in again:
        deliver(master, record)
    assert set(verdicts(master, "analysis", "track", "species")) == {
        ("b", str(order.index(1)), WRASSE),
        ("b", str(order.index(3)), ""),
    }
    assert reviewed(master) == {"all fish": 3, "A a": 2, WRASSE: 1}


def test_a_verdict_covers_the_pieces_of_a_broken_track_and_outlives_a_change_to_one(master):
    deliver(master, analysis("a", 0), *analysed("a", [(100, 0, 12)]))
    say(master, 0, "corrected", WRASSE)
    deliver(master, analysis("b", 1), *analysed("b", [(100, 0, 5), (400, 0, 12), (100, 6, 6)]))
    assert verdicts(master, "track") == [("0",), ("2",)]
    say(master, 2, "rejected", name="b")
    assert reviewed(master) == {"all fish": 2, "A a": 1, WRASSE: 1}


def test_a_named_fish_that_the_new_analysis_misses_still_counts(master):
    deliver(master, analysis("a", 0), *analysed("a", [(100, 0, 5), (300, 0, 5), (500, 0, 5)]))
    say(master, 0, "corrected", WRASSE)
    say(master, 1, "rejected")
    deliver(master, analysis("b", 1), *analysed("b", [(500, 0, 5)]))
    assert set(verdicts(master, "track", "species")) == {("", WRASSE), ("", "")}
    assert reviewed(master) == {"all fish": 2, "A a": 1, WRASSE: 1}


def test_without_paths_a_verdict_goes_by_the_times_in_view_and_never_counts_a_fish_twice(master):
    deliver(master, analysis("a", 0), analysed("a", [(0, 0, 4), (0, 3, 9), (0, 14, 2)])[0])
    say(master, 1, "corrected", WRASSE)
    say(master, 2, "corrected", WRASSE)
    deliver(master, analysis("b", 1), *analysed("b", [(0, 4, 8), (0, 0, 5), (0, 12, 8)]))
    assert verdicts(master, "track", "applied") == [("", "false"), ("0", "true")]
    assert reviewed(master) == {"all fish": 3, "A a": 2, WRASSE: 1}


def test_two_who_disagree_are_both_kept_and_the_machine_stands_until_there_is_a_majority(master):
    deliver(master, *analysed("a", [(100, 0, 5)]))
    say(master, 0, "corrected", WRASSE)
    say(master, 0, "rejected", by="ben")
    assert set(verdicts(master, "by", "disputed", "applied")) == {("ana", "true", "false"), ("ben", "true", "false")}
    assert reviewed(master) == {"all fish": 1, "A a": 1}
    assert table(exported_text(master, "tracks"))[0]["verdict"] == "disputed"
    with pytest.raises(InputError, match="only they or an admin"):
        say(master, 0, "withdrawn", by="cy")
    say(master, 0, "corrected", WRASSE, by="cy")
    assert reviewed(master) == {"all fish": 1, WRASSE: 1}
    say(master, 0, "withdrawn", by="Ben")
    assert set(verdicts(master, "by", "disputed")) == {("ana", "false"), ("cy", "false")}
    say(master, 0, "withdrawn", by="admin", for_anyone=True)
    assert verdicts(master) == []
