"""Accuracy and cost on still pictures, through the commands: an observatory's time-lapse, and counted trays of fry."""

import argparse
import csv
import json
import tempfile
import time
from pathlib import Path

from common import data_folder, shoalwatch
from shoalwatch_agent.video.archives import Archive


def observatory(scratch: Path, every: int) -> None:
    data = scratch / "observatory"
    Archive(data_folder() / "stills/val/observatory.zip").unpack(data)
    pictures = sorted((data / "images").iterdir())
    for picture in set(pictures) - set(pictures[::every]):
        picture.unlink()
    cpu_s = analyse(data / "images", "--out", scratch / "results")
    report = json.loads(shoalwatch("evaluate", "detection", data, scratch / "results", "--json"))
    count = len(pictures[::every])
    print(f"Observatory, {count} pictures, {cpu_s / count:.1f} CPU s each")
    for name in ("precision", "recall", "f1", "mean_count_ratio", "maxn_error"):
        print(f"  {name}: {report[name]}")


def fry(scratch: Path, every: int) -> None:
    """Each photograph's name holds the number of fry that were put in the tray."""
    pictures = sorted((data_folder() / "stills/val").glob("fry-*.jpg"))[::every]
    cpu_s = analyse(*pictures, "--out", scratch / "fry", "--profile", "tank")
    print(f"Fry, {len(pictures)} pictures, {cpu_s / len(pictures):.1f} CPU s each")
    errors = []
    for picture in pictures:
        (row,) = csv.DictReader((scratch / f"fry/{picture.stem}.pictures.csv").read_text().splitlines())
        if not row["fish"]:
            print(f"  {picture.name}: not counted, since the view is {row['view']}")
            continue
        errors.append(int(row["fish"]) / int(picture.stem.split("-")[1]) - 1)
        print(f"  {picture.name}: {row['fish']} ({errors[-1]:+.0%})")
    if errors:
        sizes = [abs(error) for error in errors]
        print(f"  mean error {sum(sizes) / len(sizes):.1%}, worst {max(sizes):.1%}")


def analyse(*arguments: object) -> float:
    """Gives the processor time."""
    start_s = time.process_time()
    shoalwatch("analyse", *arguments)
    return time.process_time() - start_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth picture")
    every = parser.parse_args().every
    with tempfile.TemporaryDirectory() as folder:
        observatory(Path(folder), every)
        fry(Path(folder), every)
