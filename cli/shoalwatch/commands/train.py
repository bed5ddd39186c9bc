from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from shoalwatch import options
from shoalwatch_sync.errors import InputError

app = Typer(name="train", help="Train a model bundle. Needs the `train` extra.")

Steps = Annotated[int | None, Option(min=1, metavar="N", help="How many batches to learn from.")]
Notes = Annotated[
    Path | None,
    Option(metavar="FILE", exists=True, dir_okay=False, help="Markdown for the model card: data, credits, limits."),
]
Complete = Annotated[
    list[Path] | None, Argument(help="Videos, or YOLO or COCO data sets, in which every fish is boxed.")
]
Partial = Annotated[list[Path] | None, Option(metavar="DATA", help="The same, with only some fish boxed. Repeatable.")]

_DETECTOR_STEPS = 12000
_FINE_TUNING_STEPS = 2000
_KEYPOINT_STEPS = 3000


class Method(StrEnum):
    network = "network"
    bgot = "bgot"
    svm = "svm"


def _read_notes(notes: Path | None) -> str:

    from shoalwatch_sync.support.saved_text import read_text

    return read_text(notes) if notes else ""


@app.command()
def detector(
    out: options.NewBundle,
    data: Complete = None,
    partly_labelled: Partial = None,
    profile: Annotated[
        options.ProfileName, Option(help="The kind of camera that it is for.")
    ] = options.ProfileName.reef,
    fine_tune: Annotated[bool, Option("--fine-tune", help="Start from the shipped detector.")] = False,
    start_from: Annotated[Path | None, Option("--from", metavar="BUNDLE", help="Start from another detector.")] = None,
    general: Annotated[
        bool, Option("--general", help="Make a detector for any site and both profiles, as the shipped one is.")
    ] = False,
    steps: Steps = None,
    version: options.Version = "1",
    notes: Notes = None,
    seed: options.Seed = 0,
) -> None:
    """Train a fish detector from data sets, or from videos with a MOTChallenge or CSV file of boxes beside each."""
    from shoalwatch_models.bundle import SHIPPED
    from shoalwatch_training.detector.train import train_detector

    if fine_tune and not start_from:
        start_from = SHIPPED / "detector"
    usual_steps = _FINE_TUNING_STEPS if start_from else _DETECTOR_STEPS
    train_detector(
        data or [],
        partly_labelled or [],
        out,
        profile=None if general else profile.value,
        steps=steps or usual_steps,
        start=start_from,
        version=version,
        credits=_read_notes(notes),
        seed=seed,
    )
    print(f"Wrote {out}. Use it with model = ... under [cameras.detection].")


@app.command()
def large(
    out: options.NewBundle,
    data: Complete = None,
    partly_labelled: Partial = None,
    scenes: Annotated[
        int, Option(min=1, max=30_000, metavar="N", help="How many to learn from, at 0.55 MB each.")
    ] = 8000,
    version: options.Version = "1",
    notes: Notes = None,
    seed: options.Seed = 0,
) -> None:
    """Train the large model, which finds fish in still pictures and labels footage for `adapt`."""
    from shoalwatch_training.large.train import train_large

    train_large(
        data or [], partly_labelled or [], out, scenes=scenes, version=version, credits=_read_notes(notes), seed=seed
    )
    print(f"Wrote {out}.")


@app.command()
def species(
    data: Annotated[list[Path], Argument(help="Species folders, a zip of them, or videos with named boxes.")],
    out: options.NewBundle,
    method: Annotated[Method, Option(help="bgot and svm need only the `svm` extra, and few labels.")] = Method.network,
    unknown: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Fish that it should decline to name. Repeatable.")
    ] = None,
    padding: options.Padding = 0.5,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Do not download ImageNet weights to start from.")
    ] = False,
    detector: Annotated[
        Path | None, Option(metavar="BUNDLE", help="Whose boxes to learn from; else the shipped one's.")
    ] = None,
    steps: Steps = None,
    version: options.Version = "1",
    notes: Notes = None,
    seed: options.Seed = 0,
) -> None:
    """Train a species classifier."""
    from shoalwatch_models.bundle import SHIPPED
    from shoalwatch_training.bundles import prepare_folder
    from shoalwatch_training.species.examples import read_crops

    train: Callable[..., None]
    if method == Method.network:
        from shoalwatch_training.species.train import train_species

        train = partial(train_species, steps=steps, pretrained=not from_scratch)
    else:
        from shoalwatch_training.species.bgot import train_bgot

        train = partial(train_bgot, flat_only=method == Method.svm)
    prepare_folder(out)
    crops = read_crops(data, unknown or [], padding, detector or SHIPPED / "detector")
    train(crops, out, version=version, credits=_read_notes(notes), seed=seed)
    print(f"Wrote {out}. Use it with model = ... under [cameras.species].")


@app.command()
def keypoints(
    data: Annotated[
        list[Path], Argument(help="COCO or DeepLabCut labels with their pictures: files, folders or zips.")
    ],
    out: options.NewBundle,
    steps: Steps = None,
    version: options.Version = "1",
    notes: Notes = None,
    seed: options.Seed = 0,
) -> None:
    """Train a keypoint model, which a tank can use in place of the midline."""
    from shoalwatch_training.keypoints.train import train_keypoints

    train_keypoints(data, out, steps=steps or _KEYPOINT_STEPS, version=version, credits=_read_notes(notes), seed=seed)
    print(f"Wrote {out}. Use it with keypoints_model = ... under [cameras.tank].")


@app.command()
def behaviour(
    data: Annotated[list[Path], Argument(help="Videos, each with labelled boxes or a table of times beside it.")],
    out: options.NewBundle,
    name: Annotated[
        str | None, Option("--behaviour", metavar="LABEL", help="Which to learn, if there are several.")
    ] = None,
    among: options.Among = None,
    results: options.Tracks = None,
    inputs: Annotated[
        str, Option(metavar="LIST", help="Any of flow, appearance and motion, with commas.")
    ] = "flow,motion",
    steps: Steps = None,
    version: options.Version = "1",
    notes: Notes = None,
    seed: options.Seed = 0,
) -> None:
    """Train a model that says when a fish shows one behaviour, such as grazing."""
    from shoalwatch_agent.evaluation.behaviour_labels import chosen_behaviour, read_videos
    from shoalwatch_models.bundle import BEHAVIOUR_CHANNELS
    from shoalwatch_training.behaviour.train import train_behaviour

    chosen = set(inputs.lower().replace(",", " ").split())
    if not chosen or chosen - BEHAVIOUR_CHANNELS.keys():
        raise InputError(f"--inputs should be any of {', '.join(BEHAVIOUR_CHANNELS)}")
    videos = read_videos(data, results)
    train_behaviour(
        videos,
        out,
        behaviour=chosen_behaviour(videos, name),
        among=among,
        inputs=[kind for kind in BEHAVIOUR_CHANNELS if kind in chosen],
        steps=steps,
        version=version,
        credits=_read_notes(notes),
        seed=seed,
    )
    print(f"Wrote {out}. Use it with model = ... under [cameras.behaviour].")
