"""What `adapt` gains in each habitat of coast/val. It learns from some clips, and is scored on the one left out."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.common import cpu_s, data_folder
from harness.in_process import evaluation, run_command


def f1(truth: Path, out: Path, *options: object) -> float:
    run_command("analyse", truth, "--out", out, *options)
    return float(evaluation("detection", truth, out)["f1"])


def adapt_to(videos: list[Path], work: Path) -> str:
    """The first clip by name is left out, which in each habitat is one with fish."""
    left_out, *others = videos
    truth = work / "truth"
    truth.mkdir()
    for file in (left_out, left_out.with_suffix(".txt")):
        shutil.copy(file, truth)
    minutes = cpu_s(lambda: run_command("adapt", *others, "--out", work / "adapted"), repeats=1) / 60
    config = work / "adapted.toml"
    config.write_text('[[cameras]]\ndetection.model = "adapted"\n')
    before = f1(truth, work / "before")
    after = f1(truth, work / "after", "--config", config)
    return f"{left_out.stem}: F1 {before:.3f} before, {after:.3f} after {minutes:.1f} processor minutes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("habitats", nargs="*", help="how the clips' names begin; else every habitat")
    chosen = parser.parse_args().habitats
    clips = sorted((data_folder() / "coast/val").glob("*.mp4"))
    for habitat in chosen or sorted({clip.name.split("_")[0] for clip in clips}):
        with tempfile.TemporaryDirectory() as folder:
            print(adapt_to([clip for clip in clips if clip.name.startswith(habitat)], Path(folder)), flush=True)


if __name__ == "__main__":
    main()
