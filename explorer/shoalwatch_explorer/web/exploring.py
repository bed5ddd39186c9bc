"""Routes for exploring counts, checking them against clips, and reviewing tracks."""

import json
from itertools import groupby
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries import clips, events, places, review
from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_explorer.queries.explore import Axis, Metric, Selection
from shoalwatch_explorer.web.context import App, Staff, signer
from shoalwatch_sync.master import evidence, judging
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.master.tables import analyses
from shoalwatch_sync.records import Count, Id, Name, Text, taxon_name
from shoalwatch_sync.wire.orders import EvidenceKind

routes = APIRouter(tags=["Exploring"])

_CLIPS_FOR_REVIEW, _CLIPS_SEARCHED = 12, 240


class ExploreQuery(Filters):
    metric: Metric = "mean_count"
    by: Axis = "date"
    facets: bool = True


class ClipsQuery(Filters):
    skip: Count = 0


class EventsQuery(ClipsQuery):
    by: Literal["date", "hour"] = "date"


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
    return device, clip, analysis


Key = Annotated[ClipKey, Depends(_key)]
CLIP = "/clips/{device}/{clip}/{analysis}"


@routes.get("/explore")
def explore(asked: Annotated[ExploreQuery, Query()], explorer: App) -> JSONResponse:
    """A metric along one axis, in total, and for each value of each filter. All come with their effort."""
    with explorer.reading_with(asked) as connection:
        selection = Selection(explorer.cubes.current(connection), asked)
        answer = {
            "curve": selection.curve(asked.metric, asked.by),
            "simulated": selection.simulated,
            "implied": selection.implied,
        }
        if asked.facets:
            versions = {row.id: (row.software, json.loads(row.models)) for row in connection.execute(select(analyses))}
            answer |= {"total": selection.total(), "facets": selection.facets(asked.metric)}
            answer["analyses"] = {
                name: ", ".join([software, *(f"{task} {model['version']}" for task, model in models.items())])
                for name, (software, models) in versions.items()
            }
            answer["zones"] = {name: place.timezone or "UTC" for name, place in places.cameras(connection).items()}
    return JSONResponse(answer)


@routes.get("/clips")
def clip_list(asked: Annotated[ClipsQuery, Query()], explorer: App) -> dict[str, Any]:
    """The clips that pass the filters, newest first, 24 at a time."""
    with explorer.reading_with(asked) as connection:
        return clips.listing(connection, explorer.cubes.current(connection), asked, asked.skip)


@routes.get(CLIP)
def clip_detail(key: Key, explorer: App) -> dict[str, Any]:
    """One clip's counts, windows and thumbnails."""
    with explorer.reading() as connection:
        return clips.detail(connection, key)


@routes.get(f"{CLIP}/evidence")
def evidence_progress(key: Key, explorer: App) -> dict[str, Any]:
    """How far its video, boxes and crops have come."""
    with explorer.reading() as connection:
        return clips.progress(connection, key)


@routes.post(f"{CLIP}/evidence", status_code=204)
def request_evidence(key: Key, wanted: list[EvidenceKind], explorer: App, _: Staff) -> None:
    """Ask the device for any of `video`, `boxes` and `crops`."""
    with explorer.changing() as connection:
        for what in set(wanted):
            evidence.request(connection, key[0], key[1], what, utc_now(), key[2])


@routes.get(f"{CLIP}/video", response_class=FileResponse)
def video(key: Key, explorer: App) -> FileResponse:
    """Its fetched video, as an MP4 that browsers play."""
    with explorer.reading() as connection:
        return FileResponse(explorer.player.playable(key, clips.fetched(connection, key, "video")).path)


@routes.get(f"{CLIP}/boxes")
def boxes(key: Key, explorer: App) -> JSONResponse:
    """When the clip begins in that video, and each frame's time with the track, left, top, width and height of
    each of its boxes."""
    with explorer.reading() as connection:
        playable = explorer.player.playable(key, clips.fetched(connection, key, "video"))
        lead_s = playable.lead_s
        frames = groupby(clips.boxes(connection, key), lambda row: row[1])
        return JSONResponse(
            {
                "lead_s": lead_s,
                "pixel_aspect": playable.pixel_aspect,
                "frames": [
                    [round(time_s + lead_s, 3), [list(map(int, row[2:7])) for row in rows]] for time_s, rows in frames
                ],
            }
        )


@routes.get("/events")
def event_list(asked: Annotated[EventsQuery, Query()], explorer: App) -> dict[str, Any]:
    """A behaviour's events per fish-minute along one axis, and the events themselves, 50 at a time."""
    with explorer.reading_with(asked) as connection:
        return events.overview(connection, asked, asked.by, asked.skip)


@routes.get("/review")
def review_grid(asked: Annotated[ReviewQuery, Query()], explorer: App) -> dict[str, Any]:
    """Tracks whose crops are here, least certain first, and the precision that the verdicts so far give."""
    with explorer.reading_with(asked) as connection:
        known = sorted(explorer.cubes.current(connection).codes["species"])
        return review.grid(connection, asked, asked.judged) | {
            "precision": review.precision(connection),
            "known": known,
        }


@routes.post("/review/crops")
def request_crops(asked: Annotated[Filters, Query()], explorer: App, _: Staff) -> dict[str, int]:
    """Ask for the crops of the next twelve clips that pass the filters and have tracks."""
    with explorer.reading_with(asked) as connection:
        found = clips.listing(connection, explorer.cubes.current(connection), asked, 0, _CLIPS_SEARCHED)["clips"]
        keys = [(clip["device"], clip["clip"], clip["analysis"]) for clip in found if clip["tracks"]]
        keys = [key for key in keys if not evidence.latest_request(connection, *key, "crops")][:_CLIPS_FOR_REVIEW]
    with explorer.changing() as connection:
        for device, clip, analysis in keys:
            evidence.request(connection, device, clip, "crops", utc_now(), analysis)
    return {"asked": len(keys)}


@routes.post("/verdicts", status_code=204)
def judge(given: Judgement, explorer: App, staff: Staff, request: Request) -> None:
    """Confirm, correct or reject tracks, or withdraw your verdicts on them."""
    by, species = signer(request, staff, given.by), taxon_name(given.species) if given.species else None
    tracks = sorted(((track.device, track.clip, track.analysis), track.track) for track in given.tracks)
    with explorer.changing() as connection:
        for key, group in groupby(tracks, lambda pair: pair[0]):
            numbers = [track for _, track in group]
            judging.judge(connection, key, numbers, given.verdict, species, by, utc_now(), staff.may("admin"))
