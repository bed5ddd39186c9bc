"""All of `analyse` against the OpenCV pipeline, in processor time per frame.

    pipeline.py PEER_COMMAND...

The peer takes videos as arguments, and prints JSON with `frames`, and milliseconds a frame for `decode` and `opencv`.
Neither side's figure counts its imports. The last column does: it is a whole `shoalwatch analyse` process.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import cpu_s, data_folder, enlarge, shoalwatch

SCHOOL = "unlabelled/murky-school-1080p.mp4"
CASES = {
    "reef/val": "reef",
    SCHOOL: "reef",
    "the same as H.264": "reef",
    "tank/zebrafish-8.avi": "tank",
    "coast/val": "reef",
    "seagrass/val": "reef",
}


def main(peer: list[str]) -> None:
    from shoalwatch_agent.video.finding import find_videos

    print("| Footage | Decoding ms | OpenCV ms | Shoalwatch ms | Ratio | Shoalwatch ms with start-up |")
    print("|---|---|---|---|---|---|")
    for name, profile in CASES.items():
        with tempfile.TemporaryDirectory() as out:
            videos = find_videos([data_folder() / name])
            if name.endswith("H.264"):
                enlarge(data_folder() / SCHOOL, path := Path(out, "school.mp4"))
                videos = [path]
            theirs = json.loads(subprocess.check_output([*peer, *videos]))
            arguments = "analyse", *videos, "--out", out, "--profile", profile
            ours = cpu_s(partial(shoalwatch, *arguments)) / theirs["frames"] * 1000
            before = os.times()
            subprocess.run([sys.executable, "-m", "shoalwatch", *arguments], check=True, capture_output=True)
            whole = (sum(os.times()[2:4]) - sum(before[2:4])) / theirs["frames"] * 1000
        figures = f"{theirs['decode']:.2f} | {theirs['opencv']:.2f} | {ours:.2f} | {theirs['opencv'] / ours:.1f}x"
        print(f"| `{name}` | {figures} | {whole:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
