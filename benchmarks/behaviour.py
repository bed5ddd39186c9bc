"""Behaviour models on SYNTHETIC grazing and on real fanning, with each choice of inputs, and their cost.

Name `grazing` or `fanning` to run only that part.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.common import cpu_s, data_folder
from harness.grazing import film_set
from harness.in_process import evaluation, run_command

_ALL_INPUTS = "flow,appearance,motion"
_CHOICES_OF_INPUTS = ("flow", "flow,motion", _ALL_INPUTS)


class Task(NamedTuple):
    label: str
    train: Path
    test: Path
    options: Sequence[str] = ()
    """For both training and evaluation."""


def trial(task: Task, inputs: str, seed: int, bundle: Path) -> None:
    choices = ["--behaviour", task.label, "--inputs", inputs, "--seed", seed]
    run_command("train", "behaviour", task.train, *choices, "--out", bundle, *task.options)
    report = evaluation("behaviour", task.test, "--model", bundle, *task.options)
    parts = [f"always yes {report['f1_always_yes']:.2f}"]
    for way in ("unfiltered", "filtered"):
        figures = [f"{name} {report[way][name]}" for name in ("f1", "events_found", "events_right")]
        parts.append(" ".join([way, *figures]))
    events = sum(video["events"] for video in report["videos"].values())
    print(f"{task.label}, {inputs}, seed {seed}: {'; '.join(parts)}; {events} events", flush=True)


def cost(video: Path, bundle: Path, folder: Path) -> None:
    config = folder / "with.toml"
    config.write_text(f'[[cameras]]\n[cameras.behaviour]\nmodel = "{bundle}"\n')
    boxes = video.with_suffix(".csv")
    command = ["analyse", video, "--boxes", boxes, "--out", folder / "out"]
    with_model_s = cpu_s(lambda: run_command(*command, "--config", config))
    without_s = cpu_s(lambda: run_command(*command))
    box_count = len(boxes.read_text().splitlines()) - 1
    print(f"{1000 * (with_model_s - without_s) / box_count:.2f} ms for each fish and frame, with all inputs")


def grazing(data: Path, folder: Path) -> None:
    task = Task(
        label="grazing",
        train=film_set(data / "seagrass/train", folder / "train", count=80, seconds=8, seed=0),
        test=film_set(data / "seagrass/val", folder / "test", count=20, seconds=20, seed=100),
    )
    for inputs in _CHOICES_OF_INPUTS:
        trial(task, inputs, seed=0, bundle=folder / f"grazing {inputs}")
    cost(task.test / "synthetic-0.mp4", folder / f"grazing {_ALL_INPUTS}", folder)


def fanning(data: Path, folder: Path) -> None:
    nests = data / "behaviour"
    task = Task(label="FAN", train=nests / "nest-1.mp4", test=nests / "nest-3.mp4", options=["--among", "[A-Z_]+"])
    for inputs in (*_CHOICES_OF_INPUTS, "motion"):
        for seed in range(3):
            trial(task, inputs, seed, bundle=folder / f"fanning {inputs} {seed}")


def main() -> None:
    parts = {"grazing": grazing, "fanning": fanning}
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](data_folder(), Path(scratch))


if __name__ == "__main__":
    main()
