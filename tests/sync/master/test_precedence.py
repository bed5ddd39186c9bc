"""Where two analyses cover the same footage, only one counts."""

from harness.records import analysis, clip, deliver, query
from shoalwatch_sync.master.precedence import revision_to_win


def test_a_second_analysis_sits_beside_the_first_and_is_never_added(master, exported):
    deliver(master, analysis("a", revision=0), clip("p", max_n=2), clip("q", minute=10, max_n=3))
    deliver(master, clip("p", max_n=1, analysis="b"), analysis("b", revision=1))
    assert len(query(master, "SELECT * FROM clips")) == 3
    counted = [(row["clip"], row["analysis"], row["max_n"]) for row in exported("clips")]
    assert counted == [("p", "b", "1"), ("q", "a", "3")]
    assert query(master, "SELECT tracks FROM v_hourly_counts WHERE species = 'all fish'") == [(4,)]

    deliver(master, analysis("a", revision=2))
    assert [row["analysis"] for row in exported("clips")] == ["a", "a"]


def test_only_an_analysis_that_would_lose_needs_a_higher_revision(master, exported):
    deliver(master, analysis("a", revision=3), analysis("b", revision=3), clip(analysis="a"), clip(analysis="b"))
    assert [row["analysis"] for row in exported("clips")] == ["b"]
    with master.connect() as connection:
        assert revision_to_win(connection, "reef", "b") is None
        assert revision_to_win(connection, "reef", "a") == 4
        assert revision_to_win(connection, "another-device", "a") == 0
