"""What the least certainty is worth at a site on which it was not chosen.

For each kind of site in turn, it is chosen by the mean F1 of the other two, and scored on the one left out.
"""

import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.common import data_folder
from harness.in_process import evaluation, run_command

IS_PARTLY_LABELLED = {"reef": True, "coast": False, "seagrass": True}
LEAST_CERTAINTIES = (0.3, 0.4, 0.5, 0.6, 0.7)


def f1_at(site: str, least_certainty: float) -> float:
    truth = data_folder() / site / "val"
    labelling = ["--partly-labelled"] if IS_PARTLY_LABELLED[site] else []
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "camera.toml")
        config.write_text(f"[[cameras]]\nspecies.enabled = false\ntracking.least_certainty = {least_certainty}\n")
        out = Path(folder, "results")
        run_command("analyse", truth, "--config", config, "--out", out)
        return float(evaluation("detection", truth, out, *labelling)["f1"])


def main() -> None:
    scores = {site: {least: f1_at(site, least) for least in LEAST_CERTAINTIES} for site in IS_PARTLY_LABELLED}
    for left_out, own in scores.items():
        others = [theirs for site, theirs in scores.items() if site != left_out]
        elsewhere = {least: mean(theirs[least] for theirs in others) for least in LEAST_CERTAINTIES}
        chosen = max(LEAST_CERTAINTIES, key=elsewhere.__getitem__)
        print(f"{left_out}: F1 {own[chosen]:.3f} at {chosen}, as chosen on the others; all: {own}")


if __name__ == "__main__":
    main()
