"""Behaviour from training to events, on SYNTHETIC grazing made of real fish and seagrass."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.grazing import film_set
from harness.support import deliver, exported_text, film, frames_of, needs_training, shoalwatch, table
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
    counted = [tally(track, flags(said)) for said in ("..##.###....", "############")]
    assert [(one["found"], one["reported"]) for one in counted] == [(1, 2), (0, 1)]


def test_travel_and_sway_are_taken_out_and_the_bodys_own_motion_is_not_at_any_frame_rate():
    texture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (400, 600), np.uint8), (0, 0), 2)
    texture = cv2.normalize(texture, None, 0, 110, cv2.NORM_MINMAX)

    def liveliness(fps, speed, sway, wag):
        def picture(time_s):
            scene = cv2.warpAffine(texture, np.array([[1, 0, sway * np.sin(3 * time_s) - 20], [0, 1, 0]]), (400, 200))
            fish = np.dstack(
                [
                    texture[:200, :400] + 140,
                    cv2.ellipse(np.zeros((200, 400), np.uint8), (100, 100), (30, 14), 0, 0, 360, 255, -1),
                ]
            )
            matrix = cv2.getRotationMatrix2D((100, 100), wag * np.sin(12 * time_s), 1) + np.array(
                [[0, 0, speed * time_s], [0, 0, 0]]
            )
            fish = cv2.warpAffine(fish, matrix, (400, 200))
            return cv2.cvtColor(np.where(fish[..., 1] > 127, fish[..., 0], scene), cv2.COLOR_GRAY2BGR)

        glimpses, track, seen = Glimpses(), Track(1), []
        for frame in frames_of(picture, 2, fps):
            track.add(frame.time_s, [70 + speed * frame.time_s, 86, 60, 28, 1], 1)
            glimpses.watch(frame)
            seen.append(glimpses.take([track], frame.picture._replace(y=np.full_like(frame.picture.y, 60)))[1])
        (image,) = next(encode(seen, range(fps, fps + 1), ["flow"]))
        return image[..., 2:4][image[..., 4] > 0].mean()

    sweeping = liveliness(25, 0, 0, 12)
    assert max(liveliness(25, 60, 0, 0), liveliness(25, 0, 6, 0)) < 0.6 * sweeping
    assert liveliness(50, 0, 0, 12) == pytest.approx(sweeping, rel=0.1)


def test_given_boxes_come_back_as_they_were_with_or_without_ids(tmp_path):
    video, boxes = (
        film(tmp_path / "a.mp4", 3),
        [(1, 7, 10.5, 20), (2, 7, 12, 20), (2, 0, 13, 21), (9, 7, 30, 20), (30, 3, 200, 100)],
    )
    for header, pattern in (
        ("frame,id,left,top,width,height", "{},{},{},{},30,15"),
        ("frame,left,top,width,height", "{0},{2},{3},30,15"),
    ):
        (tmp_path / "boxes.csv").write_text("\n".join([header, *(pattern.format(*box) for box in boxes)]))
        shoalwatch("analyse", video, "--boxes", tmp_path / "boxes.csv", "--out", tmp_path / "out")
        rows = table((tmp_path / "out/a.detections.csv").read_text())
        assert sorted((int(row["frame"]), float(row["left"])) for row in rows) == sorted(
            (box[0], box[2]) for box in boxes
        )
        assert ({row["track"] for row in rows} == {"0", "3", "7"}) == ("id" in header.split(","))
    assert (
        "would replace"
        in shoalwatch("analyse", video, "--boxes", tmp_path / "out/a.txt", "--out", tmp_path / "out", code=1).stderr
    )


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


def test_a_trained_bundle_finds_grazing_in_other_fish_and_its_events_reach_the_export(data, tmp_path, sqlite):
    needs_training()
    train = film_set(data / "seagrass/train", tmp_path / "train", 14, 6, seed=0, most_videos=10)
    test = film_set(data / "seagrass/val", tmp_path / "test", 2, 24, seed=100, most_videos=3)
    assert "one of grazing, hovering" in shoalwatch("train", "behaviour", train, "--out", tmp_path / "x", code=1).stderr
    shoalwatch(
        "train", "behaviour", train, "--behaviour", "grazing", "--out", bundle := tmp_path / "bundle", "--steps", 500
    )
    assert (
        len(json.loads(shoalwatch("evaluate", "behaviour", train, "--model", bundle, "--json").stdout)["videos"]) == 2
    )
    report = json.loads(
        shoalwatch("evaluate", "behaviour", test, "--model", bundle, "--json", "--plot", tmp_path / "plot.png").stdout
    )
    assert report["filtered"]["f1"] > report["f1_always_yes"] + 0.2
    assert report["filtered"]["events_right"] > report["unfiltered"]["events_right"]

    (config := tmp_path / "agent.toml").write_text('[[cameras]]\nclip_s = 20\n[cameras.behaviour]\nmodel = "bundle"\n')
    said, records = [], []
    for video in test.glob("*.mp4"):
        shoalwatch(
            "analyse", video, "--boxes", video.with_suffix(".csv"), "--config", config, "--out", tmp_path / "out"
        )
        said += [row["behaviour"] for row in table((tmp_path / f"out/{video.stem}.detections.csv").read_text())]
        records += json.loads((tmp_path / f"out/{video.stem}.json").read_text())
    # Window by window in a stream, it answers as it does for whole tracks. Rounding may tip one frame.
    whole = report["filtered"]["true_positives"] + report["filtered"]["false_positives"]
    assert said.count("grazing") == pytest.approx(whole, abs=1)
    assert set(said) == {"", "grazing"}
    deliver(sqlite, *records)
    clips = {record["id"]: record for record in records if record["kind"] == "clip"}
    events = table(exported_text(sqlite, "events"))
    assert len(events) == sum(len(clip["behaviour"]["events"]) for clip in clips.values()) > 5
    for event in events:
        summary = clips[event["clip"]]["behaviour"]
        assert float(event["clip_per_fish_minute"]) == pytest.approx(summary["per_fish_minute"], abs=1e-3)
        assert summary["per_fish_minute"] == pytest.approx(
            len(summary["events"]) / (2 * clips[event["clip"]]["duration_s"] / 60), rel=0.02
        )

    shoalwatch("analyse", test / "synthetic-0.mp4", "--config", config, "--out", tmp_path / "detected", "--overlay")
    assert "grazing" in {
        row["behaviour"] for row in table((tmp_path / "detected/synthetic-0.detections.csv").read_text())
    }
