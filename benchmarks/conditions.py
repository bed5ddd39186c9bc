"""Counts on real footage that has been filmed again under simulated nuisances, beside the counts without them.

    python -m benchmarks.conditions SCRIPT [CONDITION...]

`SCRIPT VIDEO CONDITION OUT.mp4 --width PIXELS` films one video again. Its videos are kept in build/conditions.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import data_folder, print_header, print_row
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site

FILMED = Path(__file__).parent.parent / "build" / "conditions"
ANY_WATER = ("clean", "sway", "handled", "infrared", "flicker", "bubbles", "ripples")
ZEBRAFISH = dict.fromkeys((*ANY_WATER, "shadows"), 8) | {"crowd-4": 32, "crowd-12": 96}
"""How many fish there are under each condition."""

WIDTH = 580  # The tank profile's working size for the zebrafish. A narrower video keeps its own.


class Counts(NamedTuple):
    mean_count: float
    """NaN if nothing was observed."""
    max_n: int
    view_s: Counter[str]
    """The seconds of each state of the view."""


def filmed(script: Path, video: Path, condition: str) -> Path:
    out = FILMED / condition / f"{video.stem}.mp4"
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        unfinished = FILMED / f"unfinished-{condition}-{out.name}"
        subprocess.run([sys.executable, script, video, condition, unfinished, "--width", str(WIDTH)], check=True)
        unfinished.replace(out)
    return out


def counted(video: Path, profile: str) -> Counts:
    camera = CameraSettings.model_validate({"profile": profile, "species": {"enabled": False}})
    (clip,) = Pipeline(camera, Site()).clips(video)
    if not clip.all_fish:
        return Counts(float("nan"), 0, Counter(clip.view_s))
    return Counts(clip.all_fish.mean_count, clip.all_fish.max_n, Counter(clip.view_s))


def states(view_s: Counter[str]) -> str:
    return ", ".join(f"{state} {seconds:.0f} s" for state, seconds in view_s.most_common())


def zebrafish(script: Path, conditions: list[str]) -> None:
    print_header("`tank/zebrafish-8.avi`", "Fish", "MeanCount", "MaxN", "View")
    for condition in conditions:
        counts = counted(filmed(script, data_folder() / "tank/zebrafish-8.avi", condition), "tank")
        print_row(condition, ZEBRAFISH[condition], counts.mean_count, counts.max_n, states(counts.view_s))


def coast(script: Path, conditions: list[str]) -> None:
    videos = sorted((data_folder() / "coast/val").glob("*.mp4"))
    empty = [video for video in videos if not video.with_suffix(".txt").read_text().strip()]
    with_fish = [video for video in videos if video not in empty]
    print()
    print_header(
        "`coast/val`", "Empty clips that stay empty", "Their MaxN", "Summed MeanCount", "Share of clean", "View"
    )
    totals = {}
    for condition in dict.fromkeys(["clean", *conditions]):
        counts = {video: counted(filmed(script, video, condition), "reef") for video in videos}
        false_fish = [counts[video].max_n for video in empty]
        totals[condition] = sum(counts[video].mean_count for video in with_fish)
        view_s = sum((counts[video].view_s for video in videos), Counter[str]())
        print_row(
            condition,
            f"{false_fish.count(0)} of {len(empty)}",
            max(false_fish),
            totals[condition],
            f"{totals[condition] / totals['clean']:.0%}",
            states(view_s),
        )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    script = Path(sys.argv[1])
    conditions = sys.argv[2:] or list(ZEBRAFISH)
    unknown = set(conditions) - set(ZEBRAFISH)
    if unknown:
        sys.exit(f"{', '.join(sorted(unknown))}: the conditions are {', '.join(ZEBRAFISH)}")
    zebrafish(script, conditions)
    coast(script, [condition for condition in conditions if condition in ANY_WATER])


if __name__ == "__main__":
    main()
