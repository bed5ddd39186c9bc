from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from shoalwatch_sync.errors import InputError

app = Typer(name="train", help="Train a model bundle. Needs the `train` extra.")

Out = Annotated[Path, Option(metavar="BUNDLE", help="A new folder for the bundle.")]
Steps = Annotated[int | None, Option(min=1, metavar="N", help="How many batches to learn from.")]
Version = Annotated[str, Option(metavar="TEXT", help="The version that the manifest states.")]
Notes = Annotated[
    Path | None,
    Option(metavar="FILE", exists=True, dir_okay=False, help="Markdown for the model card: data, credits, limits."),
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds every random choice.")]


def _text(notes: Path | None) -> str:
    return notes.read_text("utf-8-sig", errors="replace") if notes else ""


@app.command()
def detector(
    out: Out,
    data: Annotated[list[Path] | None, Argument(help="Videos or folders in which every fish is boxed.")] = None,
    partly_labelled: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Videos in which only some fish are boxed. Repeatable.")
    ] = None,
    fine_tune: Annotated[bool, Option("--fine-tune", help="Start from the shipped detector.")] = False,
    start_from: Annotated[Path | None, Option("--from", metavar="BUNDLE", help="Start from another detector.")] = None,
    steps: Steps = None,
    version: Version = "1",
    notes: Notes = None,
    seed: Seed = 0,
) -> None:
    """Train a fish detector from videos, each with a MOTChallenge or CSV file of boxes beside it."""
    if not data and not partly_labelled:
        raise InputError("name at least one video or folder to learn from")

    from shoalwatch_models.bundle import SHIPPED
    from shoalwatch_training.detector.train import train_detector

    start = start_from or (SHIPPED / "detector" if fine_tune else None)
    steps = steps or (2000 if start else 12000)
    train_detector(
        data or [],
        partly_labelled or [],
        out,
        steps=steps,
        start=start,
        version=version,
        credits=_text(notes),
        seed=seed,
    )
    print(f"Wrote {out}. Use it with model = ... under [cameras.detection].")


@app.command()
def species(
    data: Annotated[list[Path], Argument(help="Species folders, a zip of them, or videos with named boxes.")],
    out: Out,
    unknown: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Fish that it should decline to name. Repeatable.")
    ] = None,
    padding: Annotated[
        float, Option(min=0, max=2, help="The margin around the fish in a picture, in fish lengths.")
    ] = 0.5,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not download ImageNet weights to start from.")
    ] = False,
    detector: Annotated[
        Path | None, Option(metavar="BUNDLE", help="Whose boxes to learn from; else the shipped one's.")
    ] = None,
    steps: Steps = None,
    version: Version = "1",
    notes: Notes = None,
    seed: Seed = 0,
) -> None:
    """Train a species classifier."""
    from shoalwatch_models.bundle import SHIPPED
    from shoalwatch_training.species.train import train_species

    train_species(
        data,
        unknown or [],
        out,
        steps=steps,
        padding=padding,
        pretrained=not from_scratch,
        detector=detector or SHIPPED / "detector",
        version=version,
        credits=_text(notes),
        seed=seed,
    )
    print(f"Wrote {out}. Use it with model = ... under [cameras.species].")


@app.command()
def keypoints(
    data: Annotated[
        list[Path], Argument(help="COCO or DeepLabCut labels with their pictures: files, folders or zips.")
    ],
    out: Out,
    steps: Steps = None,
    version: Version = "1",
    notes: Notes = None,
    seed: Seed = 0,
) -> None:
    """Train a keypoint model, which a tank can use in place of the midline."""
    from shoalwatch_training.keypoints.train import train_keypoints

    train_keypoints(data, out, steps=steps or 3000, version=version, credits=_text(notes), seed=seed)
    print(f"Wrote {out}. Use it with keypoints_model = ... under [cameras.tank].")
