"""Clips add up to hours."""

from harness.records import clip, deliver, query


def test_hours_combine_maxn_by_maximum_and_meancount_by_weight(master):
    deliver(
        master,
        clip("p", minute=0, max_n=2, mean_count=1.0, observed_s=600),
        clip("q", minute=10, max_n=5, mean_count=4.0, observed_s=200),
        clip("blind", minute=20, observed_s=0),
    )
    assert query(master, "SELECT clips, duration_s, observed_s FROM v_hourly_effort") == [(3, 1800, 800)]
    assert query(master, "SELECT max_n, fish_s FROM hourly_counts WHERE species = 'all fish'") == [(5, 1400)]


def test_a_corrected_time_moves_a_clip_to_its_local_hour(master):
    deliver(master, clip())
    deliver(master, clip(minute=40, revision=1, timezone="Asia/Kolkata"))
    assert query(master, "SELECT substr(CAST(hour AS TEXT), 12, 5), clips FROM hourly_effort") == [("12:30", 1)]
