import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from shoalwatch.console import print_table

app = Typer(name="evaluate", help="Measure results against labels. Tracking and plots need the `evaluate` extra.")

Truth = Annotated[Path, Argument(help="Videos with their labels beside them, or label files alone.")]
Results = Annotated[Path, Argument(help="What `analyse` or `track` wrote.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of tables.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a picture too: .png, .svg or .pdf.")]


def _show(report: dict[str, Any], parts: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2))
        return
    rows = report.pop(parts)
    print_table([parts, *next(iter(rows.values()))], [[name, *row.values()] for name, row in rows.items()])
    print_table(["overall", ""], report.items())


@app.command()
def detection(
    truth: Truth,
    results: Results,
    partly_labelled: Annotated[bool, Option("--partly-labelled", help="Only some fish are boxed.")] = False,
    warm_up: Annotated[int, Option(min=0, metavar="FRAMES", help="Leave out each video's first frames.")] = 10,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """DR, FAR, F1 and count errors; PDR and PFAR where there are outlines; the precision-recall curve."""
    from shoalwatch_agent.evaluation.detection import detection_report, judge_case, precision_recall
    from shoalwatch_agent.evaluation.outlines import pixel_rates
    from shoalwatch_agent.evaluation.results import read_cases

    cases = read_cases(truth, results)
    videos = [judge_case(case, partly_labelled, warm_up) for case in cases]
    if plot:
        from shoalwatch_agent.evaluation.plots import draw_precision_recall

        draw_precision_recall(*precision_recall(videos), plot)
    _show(detection_report(videos, partly_labelled) | pixel_rates(cases, warm_up), "videos", as_json)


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
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """AR with its interval, AP and AC; the confusion matrix."""
    from shoalwatch_agent.evaluation import species as measures
    from shoalwatch_agent.evaluation.results import read_cases
    from shoalwatch_agent.settings import SpeciesSettings
    from shoalwatch_agent.species.classifier import Classifier
    from shoalwatch_agent.species.folders import read_pictures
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
    report = measures.species_report(answers, common)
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
    from shoalwatch_agent.evaluation.keypoints import TRAINED_ON, keypoint_report, read_keypoints
    from shoalwatch_agent.tank.keypoint_model import KeypointModel

    seen = set((model / TRAINED_ON).read_text().split()) if (model / TRAINED_ON).is_file() else set()
    _show(keypoint_report(KeypointModel(model), read_keypoints(truth), seen), "keypoints", as_json)
