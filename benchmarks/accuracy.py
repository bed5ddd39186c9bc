"""Every figure in docs/accuracy.md, through the commands that users run."""

import json
import tempfile
from pathlib import Path
from typing import Any

from common import data_folder, enlarge, shoalwatch

DATA = data_folder()


def evaluate(title: str, *arguments: object) -> None:
    report: dict[str, Any] = json.loads(shoalwatch("evaluate", *arguments, "--json"))
    print(
        f"{title}:",
        ", ".join(f"{name} {value}" for name, value in report.items() if not isinstance(value, dict)),
        flush=True,
    )


def videos(work: Path) -> None:
    (work / "gmm.toml").write_text('[[cameras]]\ndetection.background = "gmm"\n')
    for site in ("reef", "coast", "seagrass"):
        truth, out, labels = DATA / site / "val", work / site, ["--partly-labelled"] * (site != "coast")
        shoalwatch("analyse", truth, "--out", out, "--config", work / "gmm.toml")
        evaluate(f"{site}, without ViBe", "detection", truth, out, *labels)
        shoalwatch("analyse", truth, "--out", out)
        evaluate(site, "detection", truth, out, *labels)
        if site == "reef":
            evaluate("reef species", "species", truth, out)
            continue
        evaluate(f"{site} tracks", "tracking", truth, out)
        records = [record for path in out.glob("*.json") for record in json.loads(path.read_text())]
        sure = [seen["sure"] for record in records for seen in record.get("sightings", ())]
        print(f"{site}: {sum(sure)} of {len(sure)} tracks are sure of a reef species")


def enlarged(work: Path) -> None:
    from shoalwatch_agent.evaluation.labels import labelled_videos, mot_row

    (folder := work / "1080p").mkdir()
    for video, labels in labelled_videos([DATA / "coast/val"]):
        enlarge(video, folder / video.name)
        rows = zip(labels.frames, labels.tracks, labels.boxes * ((1920 / 360, 1080 / 202) * 2), strict=True)
        (folder / f"{video.stem}.txt").write_text(
            "".join(mot_row(frame, track, [*box, 1]) for frame, track, box in rows)
        )
    shoalwatch("analyse", folder, "--out", work / "large")
    evaluate("coast at 1080p", "detection", folder, work / "large")


def given_boxes(work: Path, fps: int) -> None:
    (truth := work / f"{fps}-fps").mkdir()
    for path in sorted((DATA / "tracks").glob("*.txt")):
        rows = [
            (divmod(int(frame) - 1, 60 // fps), rest)
            for frame, _, rest in (line.partition(",") for line in path.open())
        ]
        (truth / path.name).write_text("".join(f"{kept + 1},{rest}" for (kept, skipped), rest in rows if not skipped))
        shoalwatch("track", truth / path.name, "--fps", fps, "--out", work / "linked" / path.name)
    evaluate(f"track at {fps} fps", "tracking", truth, work / "linked")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        evaluate("species crops", "species", DATA / "species/val.zip", "--common-in", DATA / "species/train.zip")
        for rate in (10, 5):
            given_boxes(Path(name), rate)
        videos(Path(name))
        enlarged(Path(name))
