"""Routes for exploring counts, checking them against clips, and reviewing tracks."""

import json
from collections import defaultdict
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from shoalwatch_explorer.filters import ONE_AT_A_TIME, Filters
from shoalwatch_explorer.queries import clip_pages, events, evidence, review
from shoalwatch_explorer.queries.cameras import cameras
from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_explorer.queries.figures import Axis, Figures, Metric
from shoalwatch_explorer.queries.selection import Selection
from shoalwatch_explorer.queries.verdicts import precision
from shoalwatch_explorer.web.context import App
from shoalwatch_explorer.web.visitors import Staff, name_on_record
from shoalwatch_sync.master import judging
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.evidence import request as request_from_device
from shoalwatch_sync.master.tables import analyses
from shoalwatch_sync.records import Count, Id, Name, Text, taxon_name
from shoalwatch_sync.wire.orders import EvidenceKind

routes = APIRouter(tags=["Exploring"])


class ExploreQuery(Filters):
    metric: Metric = "mean_count"
    by: Axis = "date"
    facets: bool = True


class ClipsQuery(Filters):
    skip: Count = 0


class EventsQuery(ClipsQuery):
    by: events.EventAxis = "date"


class ReviewQuery(Filters):
    judged: bool = Field(False, description="Those that have a verdict, in place of those that wait for one.")


class Track(BaseModel):
    device: Name
    clip: Id
    analysis: Name
    track: Count


class Judgement(BaseModel):
    tracks: list[Track] = Field(min_length=1, max_length=1000)
    verdict: judging.Verdict
    species: Annotated[str, Field(pattern=r"^\s*\w[\w .'()-]{0,99}$")] | None = None
    by: Text | None = Field(None, description="Who is judging, where nobody signs in.")


def _key(device: Name, clip: Id, analysis: Name) -> ClipKey:
    return ClipKey(device, clip, analysis)


Key = Annotated[ClipKey, Depends(_key)]
CLIP = "/clips/{device}/{clip}/{analysis}"


@routes.get("/explore")
def explore(asked: Annotated[ExploreQuery, Query()], explorer: App) -> JSONResponse:
    """A metric along one axis, in total, and for each value of each filter. All come with their effort."""
    with explorer.reading_with(asked) as connection:
        selection = Selection(explorer.cubes.current(connection), asked)
        figures = Figures(selection)
        answer: dict[str, Any] = {
            "curve": figures.curve(asked.metric, asked.by),
            "simulated": selection.simulated,
            "implied": selection.implied,
        }
        if asked.facets:
            answer["total"] = figures.total()
            answer["facets"] = figures.facets(asked.metric)
            answer["one_at_a_time"] = ONE_AT_A_TIME
            answer["analyses"] = _versions_by_analysis(connection)
            answer["zones"] = {name: camera.timezone or "UTC" for name, camera in cameras(connection).items()}
    return JSONResponse(answer)


def _versions_by_analysis(connection: Connection) -> dict[str, str]:
    """Of the software and of each model."""
    versions = {}
    for analysis in connection.execute(select(analyses)):
        of_models = [f"{task} {model['version']}" for task, model in json.loads(analysis.models).items()]
        versions[analysis.id] = ", ".join([analysis.software, *of_models])
    return versions


@routes.get("/clips")
def clip_list(asked: Annotated[ClipsQuery, Query()], explorer: App) -> dict[str, Any]:
    """The clips that pass the filters, newest first, 24 at a time."""
    with explorer.reading_with(asked) as connection:
        return clip_pages.listing(connection, explorer.cubes.current(connection), asked, asked.skip)


@routes.get(CLIP)
def clip_detail(key: Key, explorer: App) -> dict[str, Any]:
    """One clip's counts, windows and thumbnails."""
    with explorer.reading() as connection:
        return clip_pages.detail(connection, key)


@routes.get(f"{CLIP}/evidence")
def evidence_progress(key: Key, explorer: App) -> dict[str, Any]:
    """How far its video, boxes and crops have come."""
    with explorer.reading() as connection:
        return evidence.progress(connection, key)


@routes.post(f"{CLIP}/evidence", status_code=204)
def request_evidence(key: Key, wanted: list[EvidenceKind], explorer: App, _: Staff) -> None:
    """Ask the device for any of `video`, `boxes` and `crops`."""
    with explorer.changing() as connection:
        for what in set(wanted):
            request_from_device(connection, key.device, key.clip, what, utc_now(), key.analysis)


@routes.get(f"{CLIP}/video", response_class=FileResponse)
def video(key: Key, explorer: App) -> FileResponse:
    """Its fetched video, as an MP4 that browsers play."""
    with explorer.reading() as connection:
        playable = explorer.player.playable(key, evidence.fetched(connection, key, "video"))
    return FileResponse(playable.path)


@routes.get(f"{CLIP}/boxes")
def boxes(key: Key, explorer: App) -> JSONResponse:
    """When the clip begins in that video, and each frame's time with the track, left, top, width and height of
    each of its boxes."""
    with explorer.reading() as connection:
        playable = explorer.player.playable(key, evidence.fetched(connection, key, "video"))
        frames = []
        for time_s, of_frame in groupby(evidence.boxes(connection, key), key=lambda box: box.time_s):
            in_pixels = [
                [int(box.track), int(box.left), int(box.top), int(box.width), int(box.height)] for box in of_frame
            ]
            frames.append([round(time_s + playable.lead_s, 3), in_pixels])
    return JSONResponse({"lead_s": playable.lead_s, "pixel_aspect": playable.pixel_aspect, "frames": frames})


@routes.get("/events")
def event_list(asked: Annotated[EventsQuery, Query()], explorer: App) -> dict[str, Any]:
    """A behaviour's events per fish-minute along one axis, and the events themselves, 50 at a time."""
    with explorer.reading_with(asked) as connection:
        return events.overview(connection, asked, asked.by, asked.skip)


@routes.get("/review")
def review_grid(asked: Annotated[ReviewQuery, Query()], explorer: App) -> dict[str, Any]:
    """Tracks whose crops are here, least certain first, and the precision that the verdicts so far give."""
    with explorer.reading_with(asked) as connection:
        return {
            **review.grid(connection, asked, asked.judged),
            "precision": precision(connection),
            "known": sorted(explorer.cubes.current(connection).codes["species"]),
        }


@routes.post("/review/crops")
def request_crops(asked: Annotated[Filters, Query()], explorer: App, _: Staff) -> dict[str, int]:
    """Ask for the crops of the next twelve clips that pass the filters and have tracks."""
    with explorer.reading_with(asked) as connection:
        keys = review.clips_to_ask_for(connection, explorer.cubes.current(connection), asked)
    with explorer.changing() as connection:
        for key in keys:
            request_from_device(connection, key.device, key.clip, "crops", utc_now(), key.analysis)
    return {"asked": len(keys)}


@routes.post("/verdicts", status_code=204)
def judge(given: Judgement, explorer: App, staff: Staff) -> None:
    """Confirm, correct or reject tracks, or withdraw your verdicts on them."""
    by = name_on_record(staff, given.by)
    species = taxon_name(given.species) if given.species else None
    tracks_by_clip: defaultdict[ClipKey, list[int]] = defaultdict(list)
    for track in given.tracks:
        tracks_by_clip[ClipKey(track.device, track.clip, track.analysis)].append(track.track)
    with explorer.changing() as connection:
        for key, numbers in sorted(tracks_by_clip.items()):
            judging.judge(connection, key, sorted(numbers), given.verdict, species, by, utc_now(), staff.may("admin"))
