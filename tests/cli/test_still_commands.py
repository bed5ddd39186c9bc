import json
import shutil

import cv2
import numpy as np
import pytest

from harness.pictures import SIZE, fish_boxes, photograph
from harness.support import shoalwatch, table
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_sync.records import RECORD

FISH = {"20230914-080036.jpg": 2, "20230914-083036.jpg": 4, "20230914-090036.jpg": 3}


@pytest.fixture
def folder(tmp_path):
    for name, fish in FISH.items():
        photograph(tmp_path / "north.2023" / name, fish)
    return tmp_path / "north.2023"


def write_yolo_labels(folder):
    for name, fish in FISH.items():
        lines = []
        for left, top, width, height in fish_boxes(fish):
            centre_x, centre_y = np.divide((left + width / 2, top + height / 2), SIZE)
            share_across, share_down = np.divide((width, height), SIZE)
            lines.append(f"0 {centre_x} {centre_y} {share_across} {share_down}\n")
        (folder / name).with_suffix(".txt").write_text("".join(lines))


def write_mot_boxes(path):
    lines = []
    for frame, fish in enumerate(FISH.values(), 1):
        lines += [f"{frame},-1,{left},{top},{width},{height}\n" for left, top, width, height in fish_boxes(fish)]
    path.write_text("".join(lines))


@pytest.mark.slow
def test_a_folder_is_one_source_and_a_bad_picture_keeps_its_number(folder, tmp_path):
    write_yolo_labels(folder)
    write_mot_boxes(tmp_path / "boxes.txt")
    truth = shutil.make_archive(tmp_path / "truth", "zip", folder)
    (folder / "20230914-083036.jpg").write_text("no picture")
    out = folder / "results"
    for _ in range(2):
        done = shoalwatch("analyse", folder, "--out", out, "--boxes", tmp_path / "boxes.txt", "--overlay")
    assert done.stderr == f"Warning: {folder}/20230914-083036.jpg: cannot be read as a picture\n"

    def result(suffix):
        return (out / f"north.2023{suffix}").read_text()

    detections = table(result(".detections.csv"))
    assert [row["frame"] for row in detections] == ["1", "1", "3", "3", "3"]
    assert [row["track"] for row in detections] == ["1", "2", "3", "4", "5"]
    assert detections[-1]["time"] == "3600.000"
    assert [row["fish"] for row in table(result(".pictures.csv"))] == ["2", "", "3"]
    windows = table(result(".windows.csv"))
    assert [row["view"] for row in windows] == ["clear", "corrupt", "clear"]
    assert {row["activity"] + row["change"] for row in windows} == {""}
    kinds = [RECORD.validate_python(record).kind for record in json.loads(result(".json"))]
    assert kinds == ["deployment", "analysis", "clip", "clip"]
    assert len(list(VideoFile(out / "north.2023.overlay.mp4").frames())) == 3
    report = json.loads(shoalwatch("evaluate", "detection", truth, out, "--json").stdout)
    assert report["precision"] == 1
    assert report["recall"] == pytest.approx(5 / 9, abs=1e-4)


def test_a_picture_by_itself_is_a_source_of_one_frame(tmp_path):
    (tmp_path / "bad.png").touch()
    sources = photograph(tmp_path / "tray.png"), tmp_path / "bad.png"
    done = shoalwatch("analyse", *sources, "--out", tmp_path, "--profile", "tank", "--overlay", code=1)
    assert done.stderr == f"Error: {tmp_path}/bad.png: cannot be read as a picture\n"
    (window,) = table((tmp_path / "tray.windows.csv").read_text())
    assert window["max_n"].isdecimal()
    assert window["speed_bl_s"] == ""
    assert cv2.imread(str(tmp_path / "tray.overlay.jpg")) is not None
    assert not (tmp_path / "bad.txt").exists()


@pytest.mark.slow
def test_reprocessing_knows_the_pictures_that_a_device_has_sent(folder, tmp_path):
    master = tmp_path / "master.db"
    shoalwatch("demo", folder, "--db", master, "--exit")
    min(folder.iterdir()).unlink()
    photograph(folder / "20230914-093036.jpg")
    (tmp_path / "strict.toml").write_text("[[cameras]]\ntracking.least_certainty = 0.9\n")
    command = "reprocess", folder, "--db", master, "--workers", 1, "--config", tmp_path / "strict.toml"
    assert "3 pictures to do" in shoalwatch(*command).stdout
    assert "0 pictures to do, and 3 done before" in shoalwatch(*command).stdout
    clips = table(shoalwatch("export", "clips", "--db", master).stdout)
    assert sorted(row["start"][11:16] for row in clips) == ["08:00", "08:30", "09:00", "09:30"]
    assert {row["observed_s"] for row in clips} == {"1.0"}
