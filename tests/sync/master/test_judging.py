"""What people have said stays with the same fish, whatever analyses the footage afterwards."""

from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.records import analysis, deliver, exported_text, sighted
from harness.support import table
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.master.database import utc_now, writing
from shoalwatch_sync.master.judging import judge
from shoalwatch_sync.records import Paths, TrackPath

GUESS = "A a"
WRASSE = "Labrus bergylta"


class Fish(NamedTuple):
    """It swims to the right, at one height in the picture."""

    height: int
    first_s: int
    stay_s: int

    def path(self, track):
        seconds = range(self.first_s, self.first_s + self.stay_s)
        return TrackPath(track=track, size=50, points=[(10 * second, 30 * second, self.height) for second in seconds])


def clip_of(name, school):
    """The clip as the analysis of this name saw it. Its tracks are numbered in the order of the fish."""
    return sighted("c", [(GUESS, 0.9, fish.first_s, fish.stay_s) for fish in school], analysis=name)


def analysed(name, school):
    """The clip and its paths."""
    tracks = [fish.path(track) for track, fish in enumerate(school)]
    return clip_of(name, school), Paths(id=paths_id("c", name), clip="c", analysis=name, tracks=tracks)


def say(master, track, verdict, species=None, *, by="ana", in_analysis="a", for_anyone=False):
    with writing(master) as connection:
        judge(connection, ("reef", "c", in_analysis), [track], verdict, species, by, utc_now(), for_anyone)


def verdicts(master, *columns):
    return [tuple(row[name] for name in columns) for row in table(exported_text(master, "verdicts"))]


def reviewed_tracks(master):
    return {row["species"]: int(row["tracks"]) for row in table(exported_text(master, "counts", reviewed=True))}


@given(order=st.permutations(range(4)), shuffler=st.randoms(use_true_random=False))
def test_a_verdict_follows_its_fish_among_others_in_view_at_the_same_time(master, empty_master, order, shuffler):
    empty_master()
    school = [Fish(height=100 * number, first_s=2, stay_s=8) for number in range(4)]
    deliver(master, analysis("a", revision=0), *analysed("a", school))
    say(master, 1, "corrected", WRASSE)
    say(master, 3, "rejected")

    renumbered = [Fish(height=100 * number + 15, first_s=3, stay_s=8) for number in order]
    again = [analysis("b", revision=1), *analysed("b", renumbered)]
    shuffler.shuffle(again)
    for record in again:
        deliver(master, record)
    assert set(verdicts(master, "analysis", "track", "species")) == {
        ("b", str(order.index(1)), WRASSE),
        ("b", str(order.index(3)), ""),
    }
    assert reviewed_tracks(master) == {"all fish": 3, GUESS: 2, WRASSE: 1}


def test_a_verdict_covers_the_pieces_of_a_broken_track_and_outlives_a_change_to_one(master):
    whole = Fish(height=100, first_s=0, stay_s=12)
    deliver(master, analysis("a", revision=0), *analysed("a", [whole]))
    say(master, 0, "corrected", WRASSE)

    first_piece = Fish(height=100, first_s=0, stay_s=5)
    another_fish = Fish(height=400, first_s=0, stay_s=12)
    second_piece = Fish(height=100, first_s=6, stay_s=6)
    deliver(master, analysis("b", revision=1), *analysed("b", [first_piece, another_fish, second_piece]))
    assert verdicts(master, "track") == [("0",), ("2",)]
    say(master, 2, "rejected", in_analysis="b")
    assert reviewed_tracks(master) == {"all fish": 2, GUESS: 1, WRASSE: 1}


def test_a_named_fish_that_the_new_analysis_misses_still_counts(master):
    school = [Fish(height, first_s=0, stay_s=5) for height in (100, 300, 500)]
    deliver(master, analysis("a", revision=0), *analysed("a", school))
    say(master, 0, "corrected", WRASSE)
    say(master, 1, "rejected")
    deliver(master, analysis("b", revision=1), *analysed("b", school[2:]))
    assert set(verdicts(master, "track", "species")) == {("", WRASSE), ("", "")}
    assert reviewed_tracks(master) == {"all fish": 2, GUESS: 1, WRASSE: 1}


def test_without_paths_a_verdict_goes_by_the_times_in_view_and_never_counts_a_fish_twice(master):
    first_seen = [Fish(0, first_s=0, stay_s=4), Fish(0, first_s=3, stay_s=9), Fish(0, first_s=14, stay_s=2)]
    deliver(master, analysis("a", revision=0), clip_of("a", first_seen))
    say(master, 1, "corrected", WRASSE)
    say(master, 2, "corrected", WRASSE)
    seen_again = [Fish(0, first_s=4, stay_s=8), Fish(0, first_s=0, stay_s=5), Fish(0, first_s=12, stay_s=8)]
    deliver(master, analysis("b", revision=1), *analysed("b", seen_again))
    assert verdicts(master, "track", "applied") == [("", "false"), ("0", "true")]
    assert reviewed_tracks(master) == {"all fish": 3, GUESS: 2, WRASSE: 1}


def test_two_who_disagree_are_both_kept_and_the_machine_stands_until_there_is_a_majority(master, exported):
    deliver(master, *analysed("a", [Fish(height=100, first_s=0, stay_s=5)]))
    say(master, 0, "corrected", WRASSE)
    say(master, 0, "rejected", by="ben")
    assert set(verdicts(master, "by", "disputed", "applied")) == {("ana", "true", "false"), ("ben", "true", "false")}
    assert reviewed_tracks(master) == {"all fish": 1, GUESS: 1}
    assert exported("tracks")[0]["verdict"] == "disputed"

    with pytest.raises(InputError, match="only they or an admin"):
        say(master, 0, "withdrawn", by="cy")
    say(master, 0, "corrected", WRASSE, by="cy")
    assert reviewed_tracks(master) == {"all fish": 1, WRASSE: 1}

    say(master, 0, "withdrawn", by="Ben")
    assert set(verdicts(master, "by", "disputed")) == {("ana", "false"), ("cy", "false")}
    say(master, 0, "withdrawn", by="admin", for_anyone=True)
    assert verdicts(master) == []
