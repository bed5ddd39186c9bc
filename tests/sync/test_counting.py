"""Counts from stretches of presence agree with a plain count of the fish in every frame."""

from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_sync.counting import most_at_once, species_count
from shoalwatch_sync.records import Sighting

FRAMES = 30
FRAMES_A_SECOND = 10
FRAMES_IN_VIEW = st.sets(st.integers(0, FRAMES - 1), min_size=1)
CERTAINTIES = st.sampled_from([0, 0.699, 0.7, 0.899, 0.9, 1]) | st.floats(0, 1)


def stretches_of(frames):
    """The times of the first and the last frame of each unbroken run."""
    firsts = sorted(frame for frame in frames if frame - 1 not in frames)
    lasts = sorted(frame for frame in frames if frame + 1 not in frames)
    return [(first / FRAMES_A_SECOND, last / FRAMES_A_SECOND) for first, last in zip(firsts, lasts, strict=True)]


def sighting(track, frames, certainty):
    return Sighting(
        track=track,
        certainty=certainty,
        link_certainty=1,
        species="A a",
        species_certainty=None,
        sure=True,
        present=stretches_of(frames),
    )


@given(st.lists(st.tuples(FRAMES_IN_VIEW, CERTAINTIES), max_size=12))
def test_a_species_count_is_what_counting_frame_by_frame_gives(fish):
    in_view = [0] * FRAMES
    for frames, _ in fish:
        for frame in frames:
            in_view[frame] += 1
    first_busiest_s = in_view.index(max(in_view)) / FRAMES_A_SECOND
    low = [certainty for _, certainty in fish if certainty < 0.7]
    middle = [certainty for _, certainty in fish if 0.7 <= certainty < 0.9]
    top = [certainty for _, certainty in fish if certainty >= 0.9]

    sightings = [sighting(track, frames, certainty) for track, (frames, certainty) in enumerate(fish)]
    count = species_count("A a", "species", sightings, mean_count=0)

    assert count.max_n == max(in_view)
    assert count.max_n_at_s == (first_busiest_s if fish else None)
    assert count.tracks == len(fish)
    assert count.tracks_by_certainty == (len(low), len(middle), len(top))


def test_a_fish_that_arrives_in_anothers_last_frame_is_in_view_with_it():
    max_n, at_s = most_at_once([(0, 1), (1, 2)])
    assert max_n == 2
    assert at_s == 1


def test_a_fish_that_arrives_a_frame_later_is_not():
    max_n, at_s = most_at_once([(0, 1), (1.1, 2)])
    assert max_n == 1
    assert at_s == 0
