"""One line for each clip or alert that reaches the master."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shoalwatch.console import at_least

if TYPE_CHECKING:
    from shoalwatch_sync.records import Clip, Record


def print_arrivals(device: str, records: "Sequence[Record]") -> None:
    for record in records:
        if record.kind == "alert":
            time, news = (
                record.cleared or record.raised,
                f"alert cleared: {record.type}" if record.cleared else f"ALERT {record.message}",
            )
        elif record.kind == "clip":
            time = record.start
            what = "picture" if record.frames_analysed == 1 else f"clip of {record.duration_s:.0f} s"
            news = f"{what}, {record.view}: {_counts(record)}"
            if record.time_in_doubt:
                news += "; time in doubt"
            if tank := record.windows and record.windows[-1].tank:
                news += f"; welfare: {tank.welfare}"
        else:
            continue
        line = f"{time:%Y-%m-%d %H:%M:%S}Z  {device}/{record.camera or ''}  {'(simulated) ' * record.simulated}{news}"
        print("".join(filter(str.isprintable, line)), flush=True)


def _counts(clip: "Clip") -> str:
    if not clip.all_fish:
        return "could not see"
    max_n = at_least(clip.all_fish.max_n, clip.lower_bound)
    mean_count = at_least(f"{clip.all_fish.mean_count:.2f}", clip.lower_bound)
    return f"MaxN {max_n}, MeanCount {mean_count}"
