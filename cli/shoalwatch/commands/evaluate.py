import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from shoalwatch.console import print_table, report
from shoalwatch.options import Among, Json, Padding, Plot, Tracks
from shoalwatch_sync.errors import InputError

if TYPE_CHECKING:
    from shoalwatch_agent.evaluation.sequences import Sequence

app = Typer(name="evaluate", help="Measure results against labels. Tracking and plots need the `evaluate` extra.")

Truth = Annotated[Path, Argument(help="Videos with their labels beside them, or label files alone.")]
Results = Annotated[Path, Argument(help="What `analyse` or `track` wrote.")]

_COMMON_FROM_PICTURES = 60


def _show(figures: dict[str, Any], parts: str, as_json: bool) -> None:
    """`parts` is the key under which there is a row for each video, species or the like."""
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    rows = figures.pop(parts)
    first_row = next(iter(rows.values()))
    print_table([parts, *first_row], [[name, *row.values()] for name, row in rows.items()])
    print_table(["overall", ""], figures.items())


def _print_side_by_side(columns: dict[str, dict[str, Any]]) -> None:
    rows = []
    for measure in next(iter(columns.values())):
        rows.append([measure, *(column[measure] for column in columns.values())])
    print_table(["", *columns], rows)


@app.command()
def detection(
    truth: Annotated[Path, Argument(help="Labelled videos, label files alone, or a YOLO or COCO data set.")],
    results: Results,
    partly_labelled: Annotated[bool, Option("--partly-labelled", help="Only some fish are boxed.")] = False,
    warm_up: Annotated[int, Option(min=0, metavar="FRAMES", help="Leave out each video's first frames.")] = 10,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """DR, FAR, F1 and count errors; PDR and PFAR where there are outlines; the precision-recall curve."""
    from shoalwatch_agent.evaluation.datasets import is_dataset
    from shoalwatch_agent.evaluation.detection import detection_report, judge_case, precision_recall
    from shoalwatch_agent.evaluation.outlines import pixel_rates
    from shoalwatch_agent.evaluation.pictures import judge_dataset
    from shoalwatch_agent.evaluation.results import read_cases

    if is_dataset(truth):
        cases = []
        judged, left_out = judge_dataset(truth, results, partly_labelled)
        if left_out:
            report(
                f"{left_out} of {len(judged) + left_out} labelled pictures have no results, and are left out", "Note"
            )
    else:
        cases = read_cases(truth, results)
        judged = [judge_case(case, partly_labelled, warm_up) for case in cases]
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_precision_recall

        draw_precision_recall(*precision_recall(judged), plot)
    _show(detection_report(judged, partly_labelled) | pixel_rates(cases, warm_up), "videos", as_json)


@app.command()
def tracking(truth: Truth, results: Results, as_json: Json = False) -> None:
    """CCR, ATM, CDR, HOTA and IDF1."""
    from shoalwatch_agent.evaluation.results import read_cases
    from shoalwatch_agent.evaluation.tracking import tracking_report

    _show(tracking_report(read_cases(truth, results)), "videos", as_json)


@app.command()
def species(
    truth: Annotated[Path, Argument(help="Species folders or a zip of them; or, with RESULTS, labelled videos.")],
    results: Annotated[Path | None, Argument(help="What `analyse` wrote for the videos.")] = None,
    model: Annotated[
        Path | None, Option(metavar="BUNDLE", help="The model for pictures; else the shipped one.")
    ] = None,
    padding: Padding = 0.5,
    common_in: Annotated[
        Path | None, Option(metavar="DATA", help="Average over the species with 60 pictures here.")
    ] = None,
    vote: Annotated[bool, Option("--vote", help="Let the pictures of each trajectory vote.")] = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """AR with its interval, AP and AC; the confusion matrix."""
    from shoalwatch_agent.evaluation import species as measures
    from shoalwatch_agent.evaluation.results import read_cases
    from shoalwatch_agent.settings import SpeciesSettings
    from shoalwatch_agent.species.classifier import Classifier
    from shoalwatch_models.bundle import SHIPPED

    if results:
        answers = list(measures.answers_on_videos(read_cases(truth, results)))
    else:
        classifier = Classifier(model or SHIPPED / "species")
        answers = list(measures.answers_on_pictures(truth, classifier, padding, SpeciesSettings().sure_certainty))
    if vote:
        answers = measures.voted(answers)
    common = _common_species(common_in) if common_in else None
    figures = measures.species_report(answers, common)
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_confusion

        draw_confusion(*measures.confusion(answers), plot)
    _show(figures, "species", as_json)


def _common_species(data: Path) -> set[str]:
    from shoalwatch_agent.evaluation.species_folders import read_pictures

    pictures = Counter(fish.species for fish in read_pictures(data))
    return {name for name, count in pictures.items() if count >= _COMMON_FROM_PICTURES}


@app.command()
def keypoints(
    truth: Annotated[Path, Argument(help="COCO or DeepLabCut labels with their pictures.")],
    model: Annotated[Path, Option(metavar="BUNDLE", help="What `train keypoints` wrote.")],
    as_json: Json = False,
) -> None:
    """The share of keypoints within 5% of body length, on the pictures that the model was not trained on."""
    from shoalwatch_agent.evaluation.keypoints import keypoint_report, read_keypoints
    from shoalwatch_agent.tank.keypoint_model import KeypointModel
    from shoalwatch_models.bundle import trained_on

    _show(keypoint_report(KeypointModel(model), read_keypoints(truth), trained_on(model)), "keypoints", as_json)


@app.command()
def behaviour(
    data: Annotated[list[Path], Argument(help="Videos, each with labelled boxes or a table of times beside it.")],
    model: Annotated[Path, Option(metavar="BUNDLE", help="What `train behaviour` wrote.")],
    among: Among = None,
    results: Tracks = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Precision, recall and F1 by frame, and events found, on the videos that the model was not trained on."""
    from shoalwatch_agent.behaviour.model import BehaviourModel
    from shoalwatch_agent.evaluation.behaviour import WAYS, behaviour_report
    from shoalwatch_agent.evaluation.behaviour_labels import read_videos, tracks_of
    from shoalwatch_agent.video.files import VideoFile
    from shoalwatch_models.bundle import trained_on

    loaded = BehaviourModel(model)
    videos = read_videos(data, results)
    seen = trained_on(model)
    unseen = [video for video in videos if VideoFile(video.path).digest not in seen]
    if not unseen:
        raise InputError("the model was trained on each of these videos; give others")
    if len(unseen) < len(videos):
        report(f"{len(videos) - len(unseen)} videos are left out, because the model was trained on them", "Note")
    labelled = ((str(video.path), tracks_of(video, loaded.manifest.behaviour, among)) for video in unseen)
    figures = behaviour_report(loaded, labelled)
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_behaviour

        draw_behaviour(figures, plot)
    if not as_json:
        _print_side_by_side({way: figures.pop(way) for way in WAYS})
    _show(figures, "videos", as_json)


@app.command()
def single_object(
    data: Annotated[
        list[Path] | None, Argument(help="OTB or UOT32 folders, or videos with tracks beside them.")
    ] = None,
    truth: Annotated[list[Path] | None, Option(metavar="DIR", help="The same as DATA.")] = None,
    results: Annotated[Path | None, Option(metavar="DIR", help="Score these stored boxes, and run nothing.")] = None,
    trackers: Annotated[str | None, Option(metavar="A,B,...", help="Which to run; else all there are.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Store the boxes, as --results reads them.")] = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """One-pass evaluation: each tracker follows one fish from its first box. Success, precision and speed."""
    from shoalwatch_agent.evaluation import one_pass
    from shoalwatch_agent.evaluation.single_trackers import available_trackers

    sequences = _read_sequences([*(data or []), *(truth or [])])
    if results:
        runs = one_pass.read_runs(results, sequences)
    else:
        runs = one_pass.run_trackers(sequences, _chosen_trackers(trackers, available_trackers()))
    if out:
        one_pass.write_runs(out, runs)
    figures = one_pass.one_pass_report(sequences, runs)
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_one_pass

        draw_one_pass(figures, one_pass.OVERLAPS, one_pass.ERRORS_PX, plot)
    if not as_json:
        del figures["curves"]
    _show(figures, "trackers", as_json)


def _read_sequences(folders: list[Path]) -> "list[Sequence]":
    from shoalwatch_agent.evaluation.sequences import read_sequences

    sequences = [sequence for folder in folders for sequence in read_sequences(folder)]
    if not sequences:
        raise InputError("name a folder of sequences")
    name, count = Counter(sequence.name for sequence in sequences).most_common(1)[0]
    if count > 1:
        raise InputError(f"two sequences are called {name}; rename one")
    return sequences


def _chosen_trackers(listed: str | None, known: Mapping[str, Any]) -> dict[str, Any]:
    """Names may be in any letter case, with commas or spaces between them."""
    if not listed:
        return dict(known)
    wanted = set(listed.lower().replace(",", " ").split())
    unknown = wanted - {name.lower() for name in known}
    if unknown:
        raise InputError(
            f"no tracker {min(unknown)!r} among {', '.join(known)}; OpenCV's others need its contrib build"
        )
    return {name: tracker for name, tracker in known.items() if name.lower() in wanted}
