"""What `adapt` gains in each habitat of coast/val. It learns from some clips, and is scored on the one left out.

adapting.py [HABITAT...]
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from common import data_folder, shoalwatch


def f1(truth: Path, out: Path, *options: object) -> float:
    shoalwatch("analyse", truth, "--out", out, *options)
    return float(json.loads(shoalwatch("evaluate", "detection", truth, out, "--json"))["f1"])


def adapt_to(videos: list[Path], work: Path) -> str:
    """The first clip by name is left out, which in each habitat is one with fish."""
    left_out, *others = videos
    truth = work / "truth"
    truth.mkdir()
    for file in (left_out, left_out.with_suffix(".txt")):
        shutil.copy(file, truth)
    started_s = time.process_time()
    shoalwatch("adapt", *others, "--out", work / "adapted")
    minutes = (time.process_time() - started_s) / 60
    config = work / "adapted.toml"
    config.write_text('[[cameras]]\ndetection.model = "adapted"\n')
    before, after = f1(truth, work / "before"), f1(truth, work / "after", "--config", config)
    return f"{left_out.stem}: F1 {before:.3f} before, {after:.3f} after {minutes:.1f} processor minutes"


if __name__ == "__main__":
    clips = sorted((data_folder() / "coast/val").glob("*.mp4"))
    for habitat in sys.argv[1:] or sorted({clip.name.split("_")[0] for clip in clips}):
        with tempfile.TemporaryDirectory() as folder:
            print(adapt_to([clip for clip in clips if clip.name.startswith(habitat)], Path(folder)), flush=True)
