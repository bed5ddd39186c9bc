"""What a camera sees, with its settings drawn on."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.scenery import Scenery
from shoalwatch_agent.files.footage import find_footage
from shoalwatch_agent.files.series import Series
from shoalwatch_agent.files.tank_pictures import draw_geometry, save_panels
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.service.config import SourcedCamera
from shoalwatch_agent.settings import Site
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_agent.tank.proposal import propose_outline
from shoalwatch_agent.tank_settings import TankSettings
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame, working_size
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.video.stream import Stream, StreamError
from shoalwatch_models.bundle import AnyManifest
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Alert, Clip

_NO_ZONE = "No site.timezone is set, so hours of the day may be wrong"
_OUTLINE_PICTURES = 30  # At most this many are used to propose a tank's outline.
_SHORTEST_SPAN_S = 1e-3  # For an opening of one frame.


def preview(camera: SourcedCamera, site: Site, out: Path) -> Iterator[str]:
    """Analyse the first seconds of footage, write a picture, and say what was found."""
    pipeline = Pipeline(camera, site)
    if isinstance(camera.source, Path):
        yield from _preview_files(camera.source, camera, pipeline, out)
    else:
        yield from _preview_stream(camera.source.get_secret_value(), camera, pipeline, out)


def _preview_files(source: Path, camera: SourcedCamera, pipeline: Pipeline, out: Path) -> Iterator[str]:
    footage = find_footage([source])
    if source in footage.unreadable:
        raise InputError(f"{source}: {footage.unreadable[source]}")
    if not footage.videos:
        yield from _preview_pictures(footage.series[-1], camera, pipeline.site, out)
        return
    path = footage.videos[0]
    if path.is_dir():
        yield f"{path} holds no video or picture yet"
        return
    video = VideoFile(path, camera.fps)
    opening = read_opening(video.frames(camera.working_pixels))
    yield from _preview_frames(opening, pipeline.origin_of(video), camera, pipeline, out)


def _preview_stream(address: str, camera: SourcedCamera, pipeline: Pipeline, out: Path) -> Iterator[str]:
    with closing(Stream(address)) as stream:
        opening = read_opening(stream.frames(camera.working_pixels, lambda: True))
    if not opening:
        raise stream.fault or StreamError("silent", "it sends no frames")
    start = StartTime(datetime.now(UTC), "clock", False, None)
    origin = Origin("check", "", start, pipeline.analysis, pipeline.deployment)
    yield from _preview_frames(opening, origin, camera, pipeline, out)


def _preview_frames(
    opening: list[Frame], origin: Origin, camera: SourcedCamera, pipeline: Pipeline, out: Path
) -> Iterator[str]:
    first = opening[0]
    last = opening[-1]
    rate = (last.number - first.number) / max(last.time_s - first.time_s, _SHORTEST_SPAN_S)
    step = len(opening) // _OUTLINE_PICTURES + 1
    pictures = [frame.picture for frame in opening[::step]]
    proposal = propose_outline(pictures, Scenery(pictures).picture) if camera.traits.is_enclosed else {}
    path = _draw(last.picture.to_bgr(), camera, proposal, out)

    clip = next(result.clip for result in pipeline.run(iter(opening), origin) if not isinstance(result, Alert))
    width, height = first.source_size
    yield f"{width} x {height} at {rate:.3g} fps; {_seen(clip)}"
    if origin.start.doubt:
        yield f"Its time is in doubt, since {origin.start.doubt.for_an_agent}"
    if pipeline.models.loaded:
        yield _loaded(model.manifest for model in pipeline.models.loaded)
    yield f"Look at {path}"
    for name, value in proposal.items():
        yield f"The proposed outline, for [cameras.tank]: {name} = {json.dumps(value)}"
    if proposal and not camera.tank.inlet:
        yield "No inlet is set, so crowding there will go unnoticed"
    if not pipeline.site.timezone:
        yield _NO_ZONE


def _preview_pictures(series: Series, camera: SourcedCamera, site: Site, out: Path) -> Iterator[str]:
    pipeline = StillPipeline(camera, site)
    *_, last = series.stills()
    result, origin, bgr = pipeline.analyse(last)
    height, width = bgr.shape[:2]
    yield f"{last.name} is {width} x {height}; {_seen(result.clip)}"
    yield f"It was taken at {origin.start.local(0):%Y-%m-%d %H:%M:%S %Z} (time source: {origin.start.source})"
    yield _loaded(pipeline.manifests)
    view = cv2.resize(bgr, working_size(width, height, camera.working_pixels), interpolation=cv2.INTER_AREA)
    path = _draw(view, camera, proposal={}, out=out)
    yield f"Look at {path}"
    if not site.timezone:
        yield _NO_ZONE


def _draw(view: Pixels, camera: SourcedCamera, proposal: Mapping[str, Any], out: Path) -> Path:
    shape = view.shape[:2]
    tank = camera.tank
    configured = tank.shape(shape) if tank.circle or tank.rectangle or tank.polygon else None
    proposed = TankSettings(**proposal).shape(shape) if proposal else None
    masks = np.reshape(camera.detection.masks, (-1, 4))
    path = out / f"{camera.id}.png"
    save_panels([draw_geometry(view, configured, proposed, tank.inlet_in(shape), masks)], path)
    return path


def _seen(clip: Clip) -> str:
    if not clip.all_fish:
        return f"the view is {clip.view}; nothing could be counted"
    bound = "at least" if clip.lower_bound else "up to"
    return f"the view is {clip.view}; {bound} {clip.all_fish.max_n} fish"


def _loaded(manifests: Iterable[AnyManifest]) -> str:
    return "Its models load and run: " + ", ".join(f"{manifest.name} {manifest.version}" for manifest in manifests)
