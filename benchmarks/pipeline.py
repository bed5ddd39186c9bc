"""All of `analyse` against the OpenCV pipeline, in processor time per frame.

    python -m benchmarks.pipeline PEER_COMMAND...

The peer takes videos as arguments, and prints JSON with `frames`, and milliseconds a frame for `decode` and `opencv`.
Neither side's figure counts its imports. The last column does: it is a whole `shoalwatch analyse` process.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import cpu_s, data_folder, print_header, print_row
from benchmarks.inputs import enlarged
from harness.in_process import run_command
from shoalwatch_agent.video.finding import find_videos

_SCHOOL = "unlabelled/murky-school-1080p.mp4"


def children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def compare(peer: list[str], name: str, footage: Path, profile: str = "reef") -> None:
    videos = find_videos([footage])
    theirs = json.loads(subprocess.check_output([*peer, *videos]))
    with tempfile.TemporaryDirectory() as out:
        arguments = ["analyse", *videos, "--out", out, "--profile", profile]
        ours_ms = 1000 * cpu_s(lambda: run_command(*arguments)) / theirs["frames"]
        before_s = children_cpu_s()
        subprocess.run([sys.executable, "-m", "shoalwatch", *arguments], check=True, capture_output=True)
        whole_ms = 1000 * (children_cpu_s() - before_s) / theirs["frames"]
    print_row(f"`{name}`", theirs["decode"], theirs["opencv"], ours_ms, f"{theirs['opencv'] / ours_ms:.1f}x", whole_ms)


def main() -> None:
    peer = sys.argv[1:]
    if not peer:
        sys.exit(__doc__)
    data = data_folder()
    print_header("Footage", "Decoding ms", "OpenCV ms", "Shoalwatch ms", "Ratio", "Shoalwatch ms with start-up")
    for name in ("reef/val", _SCHOOL):
        compare(peer, name, data / name)
    with tempfile.TemporaryDirectory() as folder:
        compare(peer, "the same as H.264", enlarged(data / _SCHOOL, Path(folder, "school.mp4")))
    compare(peer, "tank/zebrafish-8.avi", data / "tank/zebrafish-8.avi", profile="tank")
    for name in ("coast/val", "seagrass/val"):
        compare(peer, name, data / name)


if __name__ == "__main__":
    main()
