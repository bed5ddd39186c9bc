"""Accuracy and cost on still pictures, through the commands: an observatory's time-lapse, and counted trays of fry."""

import argparse
import csv
import tempfile
from pathlib import Path

from benchmarks.common import cpu_s, data_folder
from harness.in_process import evaluation, run_command
from shoalwatch_agent.video.archives import Archive


def observatory(scratch: Path, every: int) -> None:
    data = scratch / "observatory"
    Archive(data_folder() / "stills/val/observatory.zip").unpack(data)
    pictures = sorted((data / "images").iterdir())
    for picture in set(pictures) - set(pictures[::every]):
        picture.unlink()
    took_s = analysis_cpu_s(data / "images", "--out", scratch / "results")
    report = evaluation("detection", data, scratch / "results")
    count = len(pictures[::every])
    print(f"Observatory, {count} pictures, {took_s / count:.1f} CPU s each")
    for name in ("precision", "recall", "f1", "mean_count_ratio", "maxn_error"):
        print(f"  {name}: {report[name]}")


def fry(scratch: Path, every: int) -> None:
    """Each photograph's name holds the number of fry that were put in the tray."""
    pictures = sorted((data_folder() / "stills/val").glob("fry-*.jpg"))[::every]
    took_s = analysis_cpu_s(*pictures, "--out", scratch / "fry", "--profile", "tank")
    print(f"Fry, {len(pictures)} pictures, {took_s / len(pictures):.1f} CPU s each")
    errors = []
    for picture in pictures:
        (row,) = csv.DictReader((scratch / f"fry/{picture.stem}.pictures.csv").read_text().splitlines())
        if not row["fish"]:
            print(f"  {picture.name}: not counted, since the view is {row['view']}")
            continue
        true_count = int(picture.stem.split("-")[1])
        errors.append(int(row["fish"]) / true_count - 1)
        print(f"  {picture.name}: {row['fish']} ({errors[-1]:+.0%})")
    if errors:
        sizes = [abs(error) for error in errors]
        print(f"  mean error {sum(sizes) / len(sizes):.1%}, worst {max(sizes):.1%}")


def analysis_cpu_s(*arguments: object) -> float:
    return cpu_s(lambda: run_command("analyse", *arguments), repeats=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth picture")
    every = parser.parse_args().every
    with tempfile.TemporaryDirectory() as folder:
        observatory(Path(folder), every)
        fry(Path(folder), every)


if __name__ == "__main__":
    main()
