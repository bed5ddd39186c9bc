import io
import json
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from harness.footage import film
from shoalwatch_agent.evaluation.datasets import is_dataset, read_dataset
from shoalwatch_agent.evaluation.detection import detection_report
from shoalwatch_agent.evaluation.pictures import judge_dataset
from shoalwatch_sync.errors import InputError

BOX = [20, 10, 40, 20]
ROW = "0 0.2 0.2 0.2 0.2\n"
PLAIN = cv2.imencode(".jpg", np.zeros((100, 200, 3), np.uint8))[1].tobytes()


def coco(file_name, *annotations, **image):
    if not annotations:
        annotations = [{"bbox": BOX}]
    marks = [{"image_id": 7, "category_id": 1} | one for one in annotations]
    images = [{"id": 7, "file_name": file_name} | image]
    return json.dumps({"images": images, "annotations": marks, "categories": [{"id": 1, "name": "cod"}]})


def as_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def as_zip(path, files):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path.with_suffix(".zip")


LAYOUTS = {
    "Roboflow YOLO": {"data.yaml": "names: ['cod']", "valid/images/a.rf.1.jpg": PLAIN, "valid/labels/a.rf.1.txt": ROW},
    "Ultralytics": {"s/d.yaml": "names:\n  0: cod", "s/images/val/a.JPG": PLAIN, "s/labels/val/a.txt": ROW},
    "CVAT YOLO": {"obj.names": "cod\n", "train.txt": "data/obj/a.jpg", "obj/a.jpg": PLAIN, "obj/a.txt": ROW},
    "Label Studio YOLO": {"classes.txt": "cod", "notes.json": "{}", "images/a.jpg": PLAIN, "labels/a.txt": ROW},
    "Windows": {"classes.txt": "\ufeffcod\r\n", "a.jpg": PLAIN, "a.txt": "\ufeff0\t0,2\t0,2\t0,2\t0,2\r\n\r\n"},
    "macOS": {"classes.txt": "cod", "a.jpg": PLAIN, "a.txt": ROW, "__MACOSX/._a.jpg": "x", "._a.txt": "x"},
    "polygon": {"classes.txt": "cod", "a.jpg": PLAIN, "a.txt": "0 .1 .1 .3 .2 .2 .3"},
    "certainty": {"classes.txt": "cod", "a.jpg": PLAIN, "a.txt": "0 .2 .2 .2 .2 .87"},
    "pose": {"d.yaml": "kpt_shape: [1, 3]\nnames: [cod]", "a.jpg": PLAIN, "a.txt": "0 .2 .2 .2 .2 .1 .1 2"},
    "Roboflow COCO": {"train/_annotations.coco.json": coco("a.jpg"), "train/a.jpg": PLAIN, "test/a.jpg": PLAIN},
    "CVAT COCO": {"annotations/instances_val.json": coco("a.jpg"), "images/val/a.jpg": PLAIN, "images/x/a.jpg": PLAIN},
    "Label Studio COCO": {"result.json": coco("..\\media\\upload\\3\\a.jpg"), "images/a.jpg": PLAIN},
    "two COCO files": {"instances.json": coco("a.jpg"), "keypoints.json": coco("a.jpg"), "a.jpg": PLAIN},
    "outline alone": {"x.json": coco("a.jpg", {"segmentation": [[20, 10, 60, 10, 40, 30]]}), "a.jpg": PLAIN},
    "resized since": {"x.json": coco("a.jpg", {"bbox": [40, 20, 80, 40]}, width=400, height=200), "a.jpg": PLAIN},
}


@pytest.mark.parametrize("pack", [as_folder, as_zip])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_tools_layout_gives_the_same_box(layout, pack, tmp_path):
    path = pack(tmp_path / "set", LAYOUTS[layout])
    assert is_dataset(path)
    (picture,) = read_dataset(path)
    assert picture.boxes.round(6).tolist() == [BOX]
    assert picture.labels == ["cod"]
    assert picture.read().shape == (100, 200, 3)


def test_a_no_break_space_in_a_class_is_a_plain_one(tmp_path):
    files = {"data.yaml": "names: ['sea\N{NO-BREAK SPACE}bass']", "a.jpg": PLAIN, "a.txt": ROW}
    (picture,) = read_dataset(as_folder(tmp_path, files))
    assert picture.labels == ["sea bass"]


def test_other_json_that_mentions_images_is_passed_over(tmp_path):
    files = {"a.json": coco("a.jpg"), "a.jpg": PLAIN, "notes.json": '{"images": 1}'}
    assert len(read_dataset(as_folder(tmp_path, files))) == 1


def test_a_missing_label_file_means_no_fish_only_in_a_labelled_folder(tmp_path):
    pictures = dict.fromkeys(("images/a.jpg", "images/b.jpg", "images/c.jpg", "test/images/d.jpg"), PLAIN)
    found = read_dataset(as_folder(tmp_path, pictures | {"labels/a.txt": "", "labels/c.txt": ROW}))
    assert [(picture.frame, picture.labels) for picture in found] == [(1, []), (2, []), (3, ["0"])]


@given(st.integers(1, 8), st.integers(0, 40), st.integers(0, 20), st.booleans())
def test_a_box_stays_on_its_fish_however_the_picture_is_turned(tmp_path_factory, orientation, left, top, obeys_exif):
    stored = np.zeros((40, 60, 3), np.uint8)
    stored[top : top + 6, left : left + 12] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    Image.fromarray(stored).save(file, "PNG", exif=exif)
    upright = cv2.imdecode(np.frombuffer(file.getvalue(), np.uint8), cv2.IMREAD_GRAYSCALE)
    is_sideways = upright.shape != stored.shape[:2]
    shown = stored[..., 0].copy() if is_sideways and not obeys_exif else upright
    labels = coco("a.png", {"bbox": cv2.boundingRect(shown)}, width=shown.shape[1], height=shown.shape[0])
    (picture,) = read_dataset(as_folder(tmp_path_factory.mktemp("set"), {"a.png": file.getvalue(), "a.json": labels}))
    assert np.array_equal(picture.read()[..., 0], upright)
    assert picture.boxes[0] == pytest.approx(cv2.boundingRect(upright))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": PLAIN, "a.txt": ROW + "0 20 10 40 20"}, r"a.txt, line 2: places should be shares"),
        ({"a.jpg": PLAIN, "a.txt": "cod .1 .1 .1 .1"}, "expected a class's number"),
        ({"a.jpg": PLAIN, "a.txt": "0 nan .1 .1 .1"}, "places should be shares"),
        ({"a.jpg": "no picture", "a.txt": ROW}, "a.jpg: cannot be read as a picture"),
        ({"a.jpg": PLAIN, "a.txt": ROW, "data.yaml": "names: ["}, "data.yaml: not YAML"),
        ({"a.json": coco("gone.jpg")}, "the picture gone.jpg is missing"),
        ({"a.json": coco("a.jpg", {"bbox": [1, 2]}), "a.jpg": PLAIN}, "annotation 1"),
        ({"a.json": coco("a.jpg"), "p/a.jpg": PLAIN, "q/a.jpg": PLAIN}, "could be p/a.jpg or q/a.jpg"),
        ({"a.json": coco("a.jpg"), "a.jpg": PLAIN, "val.json": ""}, "val.json: not COCO labels: Invalid JSON"),
        ({"a.json": coco("a.jpg"), "a.jpg": PLAIN, "val.json": coco("a.jpg")[:30]}, "val.json: not COCO labels"),
        ({"a.jpg": PLAIN}, "no labelled pictures"),
    ],
)
def test_a_mistake_is_named(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_dataset(as_zip(tmp_path / "set", files))


def test_a_zip_bomb_is_refused_unread(tmp_path):
    with pytest.raises(InputError, match="past the limit of 100 times its size"):
        read_dataset(as_zip(tmp_path / "set", {"a.jpg": PLAIN, "a.txt": bytes(101_000_000)}))


def test_a_labelled_video_with_a_thumbnail_is_no_data_set(tmp_path):
    film(tmp_path / "a.mp4", 1)
    assert not is_dataset(as_folder(tmp_path, {"a.jpg": PLAIN, "a.txt": "1,1,2,3,4,5"}))


def test_a_box_within_a_crowd_counts_neither_way(tmp_path):
    labels = coco("a.jpg", {"bbox": BOX}, {"bbox": [100, 0, 100, 100], "iscrowd": 1, "segmentation": {"counts": "x"}})
    truth = as_zip(tmp_path / "set", {"a.json": labels, "a.jpg": PLAIN})
    results = as_folder(tmp_path / "out", {"set.txt": "1,1,20,10,40,20\n1,2,150,50,9,9\n1,3,5,80,9,9\n"})
    judged, _ = judge_dataset(truth, results, partly_labelled=False)
    report = detection_report(judged, partly_labelled=False)
    assert report["recall"] == 1
    assert report["precision"] == 0.5


def test_results_find_their_split_and_pictures_without_any_are_left_out(tmp_path):
    files = {f"{split}/images/1.jpg": PLAIN for split in ("test", "train", "valid")}
    files |= {"test/labels/1.txt": ROW, "train/labels/1.txt": "", "valid/labels/1.txt": ROW}
    results = {f"{split}/images.pictures.csv": "frame,file\n4,1.jpg\n" for split in ("train", "valid")}
    results |= {"train/images.detections.csv": "", "valid/images.detections.csv": "4,1,20,10,40,20\n"}
    truth = as_zip(tmp_path / "set", files)
    judged, left_out = judge_dataset(truth, as_folder(tmp_path / "out", results), partly_labelled=False)
    assert left_out == 1
    assert detection_report(judged, partly_labelled=False)["f1"] == 1
