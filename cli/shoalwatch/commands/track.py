from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from shoalwatch.console import report
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.replacing import replacing_text

_LEAST_FPS = 0.01
_MOST_FPS = 1000


def track(
    boxes: Annotated[Path, Argument(help="A MOTChallenge or CSV file of boxes. Its ids are ignored.")],
    fps: Annotated[float, Option(metavar="N", help="How many frame numbers pass in a second.")],
    out: Annotated[Path, Option(metavar="FILE", help="The MOTChallenge file to write.")],
) -> None:
    """Link boxes that something else has found into tracks."""
    if not _LEAST_FPS <= fps <= _MOST_FPS:
        raise InputError(f"--fps should be between {_LEAST_FPS} and {_MOST_FPS}")
    if out.resolve() == boxes.resolve():
        raise InputError(f"--out {out} would overwrite the boxes")

    from shoalwatch_agent.files.box_tables import mot_row, read_boxes
    from shoalwatch_agent.files.linking import link_boxes

    table = read_boxes(boxes)
    written = 0
    with replacing_text(out) as file:
        for row in link_boxes(table, fps):
            file.write(mot_row(*row))
            written += 1
    if written < len(table.frames):
        report(f"{boxes}: passed over {len(table.frames) - written} boxes that are empty or not numbers", "Warning")
