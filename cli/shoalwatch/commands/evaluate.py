import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from shoalwatch.console import print_table
from shoalwatch.console import report as warn
from shoalwatch.options import Among, Json, Plot, Tracks
from shoalwatch_sync.errors import InputError

app = Typer(name="evaluate", help="Measure results against labels. Tracking and plots need the `evaluate` extra.")

Truth = Annotated[Path, Argument(help="Videos with their labels beside them, or label files alone.")]
Results = Annotated[Path, Argument(help="What `analyse` or `track` wrote.")]


def _show(report: dict[str, Any], parts: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
        return
    rows = report.pop(parts)
    print_table([parts, *next(iter(rows.values()))], [[name, *row.values()] for name, row in rows.items()])
    print_table(["overall", ""], report.items())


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
            warn(f"{left_out} of {len(judged) + left_out} labelled pictures have no results, and are left out", "Note")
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
    padding: Annotated[
        float, Option(min=0, max=2, help="The margin around the fish in a picture, in fish lengths.")
    ] = 0.5,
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
    from shoalwatch_agent.evaluation.species_folders import read_pictures
    from shoalwatch_agent.settings import SpeciesSettings
    from shoalwatch_agent.species.classifier import Classifier
    from shoalwatch_models.bundle import SHIPPED

    if results:
        answers = list(measures.answers_on_videos(read_cases(truth, results)))
    else:
        classifier = Classifier(model or SHIPPED / "species")
        answers = list(measures.answers_on_pictures(truth, classifier, padding, SpeciesSettings().sure_certainty))
    common = None
    if common_in:
        common = {
            name for name, count in Counter(fish.species for fish in read_pictures(common_in)).items() if count >= 60
        }
    report = measures.species_report(answers := measures.voted(answers) if vote else answers, common)
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_confusion

        draw_confusion(*measures.confusion(answers), plot)
    _show(report, "species", as_json)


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

    loaded, videos, seen = BehaviourModel(model), read_videos(data, results), trained_on(model)
    if not (unseen := [video for video in videos if VideoFile(video.path).digest not in seen]):
        raise InputError("the model was trained on each of these videos; give others")
    if len(unseen) < len(videos):
        warn(f"{len(videos) - len(unseen)} videos are left out, because the model was trained on them", "Note")
    report = behaviour_report(
        loaded, ((str(video.path), tracks_of(video, loaded.manifest.behaviour, among)) for video in unseen)
    )
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_behaviour

        draw_behaviour(report, plot)
    if not as_json:
        scores = [report.pop(way) for way in WAYS]
        print_table(["", *WAYS], [[name, *(score[name] for score in scores)] for name in scores[0]])
    _show(report, "videos", as_json)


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
    from shoalwatch_agent.evaluation.sequences import read_sequences
    from shoalwatch_agent.evaluation.single_trackers import available_trackers

    sequences = [sequence for folder in (*(data or ()), *(truth or ())) for sequence in read_sequences(folder)]
    if not sequences:
        raise InputError("name a folder of sequences")
    if (commonest := Counter(sequence.name for sequence in sequences).most_common(1)[0])[1] > 1:
        raise InputError(f"two sequences are called {commonest[0]}; rename one")
    if results:
        runs = one_pass.read_runs(results, sequences)
    else:
        known = available_trackers()
        wanted = set((trackers or " ".join(known)).lower().replace(",", " ").split())
        if unknown := wanted - set(map(str.lower, known)):
            raise InputError(
                f"no tracker {min(unknown)!r} among {', '.join(known)}; OpenCV's others need its contrib build"
            )
        runs = one_pass.run_trackers(sequences, {name: known[name] for name in known if name.lower() in wanted})
    if out:
        one_pass.write_runs(out, runs)
    report = one_pass.one_pass_report(sequences, runs)
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_one_pass

        draw_one_pass(report, one_pass.OVERLAPS, one_pass.ERRORS_PX, plot)
    if not as_json:
        del report["curves"]
    _show(report, "trackers", as_json)
