"""Behaviour from training to events, on SYNTHETIC grazing made of real fish and seagrass."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.footage import film, frames_of
from harness.grazing import film_set
from harness.records import deliver, exported_text
from harness.scores import written_records
from harness.support import needs_training, shoalwatch, table
from shoalwatch_agent.behaviour.encoding import Glimpses, encode
from shoalwatch_agent.behaviour.filtering import filtered, runs
from shoalwatch_agent.evaluation.behaviour import tally
from shoalwatch_agent.evaluation.behaviour_labels import LabelledTrack, read_videos, tracks_of
from shoalwatch_agent.tracking.track import Track
from shoalwatch_sync.errors import InputError


def flags(text):
    return np.array([mark == "#" for mark in text])


@pytest.mark.parametrize("fps", [1, 4, 25])
def test_a_lone_frame_is_dropped_and_a_lone_gap_is_filled_at_any_rate(fps):
    given_flags = flags("..#....###.###....")
    assert (filtered(np.arange(18) / fps, given_flags, 0, 0) == flags(".......#######....")).all()


@given(st.lists(st.integers(1, 8), min_size=1, max_size=12), st.sampled_from([2, 3, 6]))
def test_the_filter_works_in_seconds(tenths, factor):
    coarse = np.repeat(np.arange(len(tenths)) % 2 == 0, tenths)
    slow = filtered(np.arange(len(coarse)) / 10, coarse, 0.25, 0.45)
    quick = filtered(np.arange(len(coarse) * factor) / 10 / factor, coarse.repeat(factor), 0.25, 0.45)
    assert (quick == slow.repeat(factor)).all()
    assert all(last - first >= 4 for first, last in runs(np.arange(len(slow)) / 10, slow))


def test_an_event_reported_in_pieces_or_with_the_whole_track_earns_little():
    truth = flags("..######....")
    track = LabelledTrack([], np.arange(12) / 10, truth, np.ones(12, bool))
    in_pieces = tally(track, flags("..##.###...."))
    assert in_pieces["found"] == 1
    assert in_pieces["reported"] == 2
    whole_track = tally(track, flags("############"))
    assert whole_track["found"] == 0
    assert whole_track["reported"] == 1


def moving_fish(speed, sway, wag):
    """Gives the picture at each time: a textured fish that travels and wags, over scenery that sways."""
    size = (400, 200)
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (400, 600), np.uint8), (0, 0), 2)
    texture = cv2.normalize(texture, None, 0, 110, cv2.NORM_MINMAX)
    body = cv2.ellipse(np.zeros((200, 400), np.uint8), (100, 100), (30, 14), 0, 0, 360, 255, cv2.FILLED)
    fish = np.dstack([texture[:200, :400] + 140, body])

    def picture_at(time_s):
        scene = cv2.warpAffine(texture, np.array([[1, 0, sway * np.sin(3 * time_s) - 20], [0, 1, 0]]), size)
        turn = cv2.getRotationMatrix2D((100, 100), wag * np.sin(12 * time_s), 1)
        travel = np.array([[0, 0, speed * time_s], [0, 0, 0]])
        skin, opacity = cv2.split(cv2.warpAffine(fish, turn + travel, size))
        return cv2.cvtColor(np.where(opacity > 127, skin, scene), cv2.COLOR_GRAY2BGR)

    return picture_at


def liveliness(fps=25, speed=0, sway=0, wag=0):
    """How much the body moves in the encoded picture of that fish, one second in."""
    glimpses = Glimpses()
    track = Track(1)
    seen = []
    for frame in frames_of(moving_fish(speed, sway, wag), 2, fps):
        track.add(frame.time_s, [70 + speed * frame.time_s, 86, 60, 28, 1], 1)
        glimpses.watch(frame)
        scenery = frame.picture._replace(y=np.full_like(frame.picture.y, 60))
        seen.append(glimpses.take([track], scenery)[track.number])
    (image,) = next(encode(seen, range(fps, fps + 1), ["flow"]))
    amounts_of_flow = image[..., 2:4]
    is_on_the_body = image[..., 4] > 0
    return amounts_of_flow[is_on_the_body].mean()


def test_travel_and_sway_are_taken_out_and_the_bodys_own_motion_is_not_at_any_frame_rate():
    sweeping = liveliness(wag=12)
    assert liveliness(speed=60) < 0.6 * sweeping
    assert liveliness(sway=6) < 0.6 * sweeping
    assert liveliness(fps=50, wag=12) == pytest.approx(sweeping, rel=0.1)


@pytest.mark.slow
def test_given_boxes_come_back_as_they_were_with_or_without_ids(tmp_path):
    video = film(tmp_path / "a.mp4", 3)
    out = tmp_path / "out"
    boxes = [(1, 7, 10.5, 20), (2, 7, 12, 20), (2, 0, 13, 21), (9, 7, 30, 20), (30, 3, 200, 100)]

    def tracks_from(header, lines):
        (tmp_path / "boxes.csv").write_text("\n".join([header, *lines]))
        shoalwatch("analyse", video, "--boxes", tmp_path / "boxes.csv", "--out", out)
        rows = table((out / "a.detections.csv").read_text())
        returned = [(int(row["frame"]), float(row["left"])) for row in rows]
        assert sorted(returned) == sorted((frame, left) for frame, _, left, _ in boxes)
        return {row["track"] for row in rows}

    with_ids = [f"{frame},{track},{left},{top},30,15" for frame, track, left, top in boxes]
    without_ids = [f"{frame},{left},{top},30,15" for frame, _, left, top in boxes]
    assert tracks_from("frame,id,left,top,width,height", with_ids) == {"0", "3", "7"}
    assert tracks_from("frame,left,top,width,height", without_ids) != {"0", "3", "7"}
    assert "would replace" in shoalwatch("analyse", video, "--boxes", out / "a.txt", "--out", out, code=1).stderr


@pytest.mark.slow
def test_a_table_of_times_labels_the_tracks_that_analyse_found(tmp_path):
    video = film(tmp_path / "a.mp4", 6)
    shoalwatch("analyse", video, "--out", tmp_path / "out")
    rows = table((tmp_path / "out/a.detections.csv").read_text())
    number = next(row["track"] for row in rows if row["frame"] == "20")
    (tmp_path / "a.times.csv").write_text(
        f"My notes\n\nTrack;Start;End;Behaviour\n{number};1,5;0:02,5;Grazing\n{number};3;4;Resting\n"
    )
    (labelled,) = read_videos([video], tmp_path / "out")
    times_s = np.concatenate([track.times_s[track.truth] for track in tracks_of(labelled, "grazing", None)])
    assert times_s.round(1).tolist() == [
        float(row["time"]) for row in rows if row["track"] == number and 16 <= int(row["frame"]) <= 26
    ]
    (tmp_path / "a.times.csv").write_text("track,start,end\n999,1,2\n")
    with pytest.raises(InputError, match="line 2: `analyse` found no track 999"):
        read_videos([video], tmp_path / "out")


def evaluated(videos, bundle, *options):
    return json.loads(shoalwatch("evaluate", "behaviour", videos, "--model", bundle, "--json", *options).stdout)


def behaviour_by_box(video, out):
    return [row["behaviour"] for row in table((out / f"{video.stem}.detections.csv").read_text())]


def assert_events_reach_the_export(master, records):
    deliver(master, *records)
    clips = {record["id"]: record for record in records if record["kind"] == "clip"}
    events = table(exported_text(master, "events"))
    assert len(events) > 5
    assert len(events) == sum(len(clip["behaviour"]["events"]) for clip in clips.values())
    for event in events:
        clip = clips[event["clip"]]
        summary = clip["behaviour"]
        fish_minutes = 2 * clip["duration_s"] / 60
        assert float(event["clip_per_fish_minute"]) == pytest.approx(summary["per_fish_minute"], abs=1e-3)
        assert summary["per_fish_minute"] == pytest.approx(len(summary["events"]) / fish_minutes, rel=0.02)


def test_a_trained_bundle_finds_grazing_in_other_fish_and_its_events_reach_the_export(data, tmp_path, sqlite):
    needs_training()
    train = film_set(data / "seagrass/train", tmp_path / "train", count=14, seconds=6, seed=0, most_videos=10)
    test = film_set(data / "seagrass/val", tmp_path / "test", count=2, seconds=24, seed=100, most_videos=3)
    bundle = tmp_path / "bundle"
    assert "one of grazing, hovering" in shoalwatch("train", "behaviour", train, "--out", tmp_path / "x", code=1).stderr
    shoalwatch("train", "behaviour", train, "--behaviour", "grazing", "--out", bundle, "--steps", 500)
    assert len(evaluated(train, bundle)["videos"]) == 2
    report = evaluated(test, bundle, "--plot", tmp_path / "plot.png")
    assert report["filtered"]["f1"] > report["f1_always_yes"] + 0.2
    assert report["filtered"]["events_right"] > report["unfiltered"]["events_right"]

    config = tmp_path / "agent.toml"
    config.write_text('[[cameras]]\nclip_s = 20\n[cameras.behaviour]\nmodel = "bundle"\n')
    out = tmp_path / "out"
    said = []
    for video in test.glob("*.mp4"):
        shoalwatch("analyse", video, "--boxes", video.with_suffix(".csv"), "--config", config, "--out", out)
        said += behaviour_by_box(video, out)
    # Window by window in a stream, it answers as it does for whole tracks. Rounding may tip one frame.
    for_whole_tracks = report["filtered"]["true_positives"] + report["filtered"]["false_positives"]
    assert said.count("grazing") == pytest.approx(for_whole_tracks, abs=1)
    assert set(said) == {"", "grazing"}
    assert_events_reach_the_export(sqlite, written_records(out))

    video = test / "synthetic-0.mp4"
    shoalwatch("analyse", video, "--config", config, "--out", tmp_path / "detected", "--overlay")
    assert "grazing" in behaviour_by_box(video, tmp_path / "detected")
