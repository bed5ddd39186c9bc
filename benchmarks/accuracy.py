"""Every figure in docs/accuracy.md, through the commands that users run."""

import json
import tempfile
from pathlib import Path
from typing import Any

from common import data_folder, enlarge, shoalwatch


def evaluate(title: str, *arguments: object) -> None:
    report: dict[str, Any] = json.loads(shoalwatch("evaluate", *arguments, "--json"))
    print(
        f"{title}:",
        ", ".join(f"{name} {value}" for name, value in report.items() if not isinstance(value, dict)),
        flush=True,
    )


def sure_tracks(out: Path) -> list[bool]:
    records = [record for path in out.glob("*.json") for record in json.loads(path.read_text())]
    return [seen["sure"] for record in records for seen in record.get("sightings", ())]


def videos(data: Path, work: Path) -> None:
    for site in ("reef", "coast", "seagrass"):
        truth, out, labels = data / site / "val", work / site, ["--partly-labelled"] * (site != "coast")
        shoalwatch("analyse", truth, "--out", out)
        evaluate(site, "detection", truth, out, *labels)
        if site == "reef":
            evaluate("reef species", "species", truth, out)
            continue
        sure = sure_tracks(out)
        print(f"{site}: {sum(sure)} of {len(sure)} tracks are sure of a reef species")


def enlarged(data: Path, work: Path) -> None:
    from shoalwatch_agent.files.box_tables import labelled_videos, mot_row

    (folder := work / "1080p").mkdir()
    for video, labels in labelled_videos([data / "coast/val"]):
        enlarge(video, folder / video.name)
        rows = zip(labels.frames, labels.tracks, labels.boxes * ((1920 / 360, 1080 / 202) * 2), strict=True)
        (folder / f"{video.stem}.txt").write_text(
            "".join(mot_row(frame, track, [*box, 1]) for frame, track, box in rows)
        )
    shoalwatch("analyse", folder, "--out", work / "large")
    evaluate("coast at 1080p", "detection", folder, work / "large")


def linked(data: Path, work: Path, fps: int) -> tuple[Path, Path]:
    """The true tracks thinned to `fps`, and what `track` makes of their boxes."""
    (truth := work / f"{fps}-fps").mkdir()
    for path in sorted((data / "tracks").glob("*.txt")):
        rows = [
            (divmod(int(frame) - 1, 60 // fps), rest)
            for frame, _, rest in (line.partition(",") for line in path.read_text().splitlines(True))
        ]
        (truth / path.name).write_text("".join(f"{kept + 1},{rest}" for (kept, skipped), rest in rows if not skipped))
        shoalwatch("track", truth / path.name, "--fps", fps, "--out", work / "linked" / path.name)
    return truth, work / "linked"


if __name__ == "__main__":
    data = data_folder()
    with tempfile.TemporaryDirectory() as name:
        evaluate("species crops", "species", data / "species/val.zip", "--common-in", data / "species/train.zip")
        for rate in (10, 5):
            evaluate(f"track at {rate} fps", "tracking", *linked(data, Path(name), rate))
        videos(data, Path(name))
        enlarged(data, Path(name))
