"""What a worker does. It needs the video or picture and the models, and never the master."""

import threading
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import cv2

from shoalwatch_agent.files.series import Still
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Clip, Paths

_kept = threading.local()
"""Each thread's last recipe and its pipeline, so that the models are not loaded again for each file."""


class Recipe(NamedTuple):
    camera: CameraSettings
    site: Site
    start: datetime | None
    analysis: str
    """The id that the worker's own analysis must have."""


def analyse_file(file: Path | Still, recipe: Recipe) -> list[Clip | Paths]:
    """Alerts are left out, since nobody should be called about last year."""
    if getattr(_kept, "recipe", None) != recipe:
        cv2.setNumThreads(1)
        kind = StillPipeline if isinstance(file, Still) else Pipeline
        _kept.pipeline = kind(recipe.camera, recipe.site)
        _kept.recipe = recipe
    pipeline = _kept.pipeline
    if pipeline.analysis.id != recipe.analysis:
        raise InputError("a worker has another version of Shoalwatch or of a model")
    if isinstance(file, Still):
        return list(pipeline.analyse(file, recipe.start).result.records)
    return [record for result in pipeline.results(file, recipe.start) for record in result.records]
