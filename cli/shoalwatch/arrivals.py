"""One line for each clip or alert that reaches the master."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shoalwatch.console import at_least, marked, printable

if TYPE_CHECKING:
    from shoalwatch_sync.records import Clip, Record


def print_arrivals(device: str, records: "Sequence[Record]") -> None:
    for record in records:
        if record.kind == "alert":
            time = record.cleared or record.raised
            news = f"alert cleared: {record.type}" if record.cleared else f"ALERT {record.message}"
        elif record.kind == "clip":
            time = record.start
            news = _news_of(record)
        else:
            continue
        line = f"{time:%Y-%m-%d %H:%M:%S}Z  {device}/{record.camera or ''}  {marked(news, record.simulated)}"
        print(printable(line), flush=True)


def _news_of(clip: "Clip") -> str:
    what = "picture" if clip.frames_analysed == 1 else f"clip of {clip.duration_s:.0f} s"
    news = f"{what}, {clip.view}: {_counts(clip)}"
    if clip.time_in_doubt:
        news += "; time in doubt"
    tank = clip.windows[-1].tank if clip.windows else None
    if tank:
        news += f"; welfare: {tank.welfare}"
    return news


def _counts(clip: "Clip") -> str:
    if not clip.all_fish:
        return "could not see"
    max_n = at_least(clip.all_fish.max_n, clip.lower_bound)
    mean_count = at_least(f"{clip.all_fish.mean_count:.2f}", clip.lower_bound)
    return f"MaxN {max_n}, MeanCount {mean_count}"
