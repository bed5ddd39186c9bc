"""Tracks that wait for a verdict, and what the verdicts say of the machine."""

import base64
import math
from collections import defaultdict
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, case, func, select

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.clips import crops, opinions_of
from shoalwatch_sync.master.overview import STATE, order_list
from shoalwatch_sync.master.rows import stored_record
from shoalwatch_sync.master.summaries import of_clip
from shoalwatch_sync.master.tables import clips, orders, verdicts
from shoalwatch_sync.records import Clip

_MOST_CLIPS, _MOST_TRACKS, _GROUP = 40, 240, 12


def grid(connection: Connection, filters: Filters, judged: bool) -> dict[str, Any]:
    """The least certain tracks of the newest clips whose crops are here, by best guess and then by likeness."""
    query = order_list().add_columns(clips.c.start).outerjoin(clips, of_clip(orders)).where(orders.c.kind == "crops")
    asked = connection.execute(
        query.where(STATE != "unavailable", *filters.on_clips()).order_by(clips.c.start.desc())
    ).all()
    by_clip = (_tracks(connection, order, filters, judged) for order in asked if order.state == "fetched")
    tracks = sorted(
        (track for found in islice(filter(None, by_clip), _MOST_CLIPS) for track in found),
        key=lambda track: track["certainty"],
    )
    by_species: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for track in tracks[:_MOST_TRACKS]:
        by_species[track["guess"]].append(track)
    return {
        "waiting": len(tracks),
        "clips_coming": sum(order.state != "fetched" for order in asked),
        "species": [{"guess": guess, "groups": _by_likeness(members)} for guess, members in by_species.items()],
    }


def _tracks(connection: Connection, order: Any, filters: Filters, judged: bool) -> list[dict[str, Any]]:
    key = order.device, order.clip, order.analysis
    pictures = crops(connection, key)
    said: defaultdict[int, list[Any]] = defaultdict(list)
    for row in opinions_of(connection, key):
        said[row.track].append(row)
    tracks = []
    for seen in stored_record(connection, key[0], Clip, *key[1:]).sightings:
        opinions = said[seen.track]
        applied = next((row for row in opinions if row.applied), None)
        is_wanted = bool(opinions) if judged else not applied  # A fish on which people disagree is on both lists.
        if is_wanted and pictures.get(seen.track) and filters.lets_species_through(seen.species):
            tracks.append(
                {
                    **dict(zip(("device", "clip", "analysis"), key, strict=True)),
                    **{"track": seen.track, "guess": seen.species, "sure": seen.sure, "jpeg": pictures[seen.track]},
                    "certainty": min(seen.certainty, 1 if seen.species_certainty is None else seen.species_certainty),
                    "verdict": _said(applied) if applied else None,
                    "opinions": list(map(_said, opinions)),
                    "disputed": any(row.disputed for row in opinions),
                }
            )
    return tracks


def _said(row: Any) -> dict[str, Any]:
    return {"verdict": row.verdict, "species": row.species, "by": row.by}


def _by_likeness(tracks: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """k-means on colours. The order of `tracks` holds within and between the groups."""
    cv2.setRNGSeed(1)
    looks, stop = np.array([_look(track["jpeg"]) for track in tracks]), (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
    count = math.ceil(len(tracks) / _GROUP)
    labels = (
        cv2.kmeans(looks, count, np.zeros(0, np.int32), stop, 2, cv2.KMEANS_PP_CENTERS)[1].ravel().tolist()
        if count > 1
        else [0] * len(tracks)
    )
    groups: defaultdict[float, list[dict[str, Any]]] = defaultdict(list)
    for label, track in zip(labels, tracks, strict=True):
        groups[label].append(track | {"jpeg": base64.b64encode(track["jpeg"]).decode()})
    return list(groups.values())


def _look(jpeg: bytes) -> NDArray[np.float32]:
    """The middle of a crop, where the fish is, in coarse colour, and the same whichever way it faces."""
    if (image := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)) is None:
        return np.zeros(48, np.float32)
    middle = cv2.resize(image, (12, 12), interpolation=cv2.INTER_AREA)[4:8, 4:8]
    colours = cv2.cvtColor(middle, cv2.COLOR_BGR2Lab).astype(np.float32) * np.array((1, 2, 2), np.float32)
    return np.asarray(colours + colours[:, ::-1]).ravel()


def precision(connection: Connection) -> list[dict[str, Any]]:
    """Of the names that the current analyses counted, with a 95% Wilson interval."""
    right = func.sum(case((verdicts.c.verdict == "confirmed", 1), else_=0))
    query = select(verdicts.c.machine_species, func.count(), right).join(clips, of_clip(verdicts))
    query = query.where(clips.c.current, verdicts.c.applied, verdicts.c.machine_sure)
    found, z2 = [], 1.96**2
    for species, judged, confirmed in connection.execute(
        query.group_by(verdicts.c.machine_species).order_by(verdicts.c.machine_species)
    ):
        centre, spread = confirmed + z2 / 2, math.sqrt(z2 * (confirmed * (judged - confirmed) / judged + z2 / 4))
        limits = {"low": (centre - spread) / (judged + z2), "high": (centre + spread) / (judged + z2)}
        found.append({"species": species, "judged": judged, "precision": confirmed / judged, **limits})
    return found
