"""What a clip says keeps its meaning from the device to an export."""

from datetime import timedelta

from harness.records import NOON, clip, deliver


def test_no_fish_and_cannot_see_are_different_answers(master, exported):
    without_fish = clip("none", max_n=0, mean_count=0).model_copy(update={"species": []})
    deliver(master, without_fish, clip("blind", minute=10, observed_s=0, view="dark"))
    assert [(row["species"], row["max_n"], row["view"]) for row in exported("counts")] == [
        ("all fish", "0", "clear"),
        ("all fish", "", "dark"),
    ]


def test_text_stays_text_in_a_spreadsheet(master, exported):
    deliver(master, clip(file='=HYPERLINK("x"),\n.mp4', start=NOON + timedelta(seconds=0.5)))
    (row,) = exported("clips")
    assert row["file"] == '\'=HYPERLINK("x"),\n.mp4'
    assert row["start"] == "2024-06-01T12:00:00.500Z"
