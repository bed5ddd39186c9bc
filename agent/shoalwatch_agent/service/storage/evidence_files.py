"""How the files of evidence are named, and which go first when room is needed.

The files' names are the only index, so nothing can disagree with the folder after a crash. Each begins with a
counter, which gives their order whatever the clock has done.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from shoalwatch_sync.wire.saved_clip import SUFFIXES

VIDEO = tuple(SUFFIXES.values())
BOXES = ".boxes.csv.gz"
CROPS = ".crops.zip"
SOURCE = ".source.json"
ALERT_MARK = ".alert"
"""An empty file that says that a clip's video shows the start or the end of an alert."""

_ENDINGS = "|".join(map(re.escape, (*VIDEO, BOXES, CROPS, SOURCE, ALERT_MARK)))
_NAME = re.compile(rf"(?P<order>\d{{8,15}})_(?P<clip>[\w.-]+-\d+)(?:_[0-9a-f]{{16}})?(?P<suffix>{_ENDINGS})")


class EvidenceFile(NamedTuple):
    """A stray, which is a file that the agent did not name, has the order 0 and neither clip nor suffix."""

    order: int
    clip: str
    suffix: str
    size: int
    path: str


class _Worth(IntEnum):
    PLAIN = 0
    ALERT_VIDEO = 1
    DETAILS = 2


_QUOTA_SHARES = {_Worth.ALERT_VIDEO: 0.7, _Worth.DETAILS: 0.25}
"""Past these shares the oldest count as plain, or they would leave no room for recent video."""


def files_in(folder: Path | str, may_be_ours: bool = True) -> Iterator[EvidenceFile]:
    """Links are never followed, so nothing outside the folder can be deleted."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    yield from files_in(entry.path, may_be_ours=False)
                    continue
                size = entry.stat(follow_symlinks=False).st_size
                name = _NAME.fullmatch(entry.name)
                if name and may_be_ours:
                    yield EvidenceFile(int(name["order"]), name["clip"], name["suffix"], size, entry.path)
                else:
                    yield EvidenceFile(order=0, clip="", suffix="", size=size, path=entry.path)


def least_precious_first(files: Sequence[EvidenceFile], quota_bytes: float) -> list[EvidenceFile]:
    """Strays come first, then plain video, then the video around alerts, and then boxes and crops.

    Within each kind the oldest comes first. The marks of alerts are left out.
    """
    alerted_clips = {file.clip for file in files if file.suffix == ALERT_MARK}
    room_bytes = {worth: share * quota_bytes for worth, share in _QUOTA_SHARES.items()}
    ranked = []
    for file in sorted(files, reverse=True):
        if file.suffix == ALERT_MARK:
            continue
        worth = _worth_of(file, alerted_clips)
        if worth in room_bytes and room_bytes[worth] > 0:
            room_bytes[worth] -= file.size
            ranked.append((worth, file))
        else:
            ranked.append((_Worth.PLAIN, file))
    return [file for _, file in sorted(ranked)]


def _worth_of(file: EvidenceFile, alerted_clips: set[str]) -> _Worth:
    if file.suffix in VIDEO:
        return _Worth.ALERT_VIDEO if file.clip in alerted_clips else _Worth.PLAIN
    return _Worth.DETAILS if file.suffix else _Worth.PLAIN
