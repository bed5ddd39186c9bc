from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shoalwatch import options


def adapt(
    videos: Annotated[list[Path], Argument(metavar="VIDEO...", help="One site's videos, or folders of them.")],
    out: options.NewBundle,
    profile: options.Profile = None,
    config: options.Config = None,
    camera: options.Camera = None,
    fps: options.Fps = None,
    steps: Annotated[int, Option(min=1, metavar="N", help="How many batches to learn from.")] = 800,
    version: options.Version = "1",
    seed: options.Seed = 0,
) -> None:
    """Tune the fish detector to one site, from footage with no labels. Needs the `train` extra."""
    settings, _ = options.chosen_settings(config, profile=profile, camera=camera, fps=fps)

    from shoalwatch_agent.video.finding import find_videos
    from shoalwatch_training.detector.adapt import SHEET, adapt_detector

    adapt_detector(find_videos(videos), settings, out, steps=steps, version=version, seed=seed)
    print(f"Wrote {out}. Look at {out / SHEET} before you use it.")
    print("Send it with `shoalwatch fleet push-model`, or name it with model = ... under [cameras.detection].")
