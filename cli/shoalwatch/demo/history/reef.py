"""Five weeks of a reef, with the two stories of the Fish4Knowledge paper in them.

On one camera a chromis peaks at dawn and dusk. One week has few fish for want of clips, and another for murky water.
"""

import io
import random
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import exp
from zoneinfo import ZoneInfo

import cv2
import numpy as np

from shoalwatch.demo.history.common import CLIP_S, about, clip_fields, clip_starts
from shoalwatch.demo.reef import HEIGHT, WIDTH, Reef
from shoalwatch_agent.species.crops import square
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import as_jpeg, small_jpeg
from shoalwatch_sync.counting import species_count
from shoalwatch_sync.records import (
    ALL_FISH,
    Alert,
    Analysis,
    Behaviour,
    Clip,
    Deployment,
    Event,
    Outage,
    Record,
    Sighting,
    SpeciesCount,
    Thumbnail,
)

DEVICE, ZONE, DAYS = "coral-bay", "Australia/Brisbane", 35
CREPUSCULAR, ITS_CAMERA = "Chromis margaritifer", "north"
_RATES = {"Dascyllus reticulatus": 4.0, "Zebrasoma scopas": 0.8, "Amphiprion clarkii": 1.5, CREPUSCULAR: 1.0}
"""Tracks in a clip. The order is that of the simulated reef's colours."""
_GRAZER = "Zebrasoma scopas"
_OLD, _NEW = "simulated-1", "simulated-2"


def weeks_of(now: datetime) -> tuple[datetime, datetime]:
    """The Mondays of the week with few clips, and of the murky week."""
    local = now.astimezone(ZoneInfo(ZONE))
    monday = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=local.weekday())
    return monday - timedelta(weeks=3), monday - timedelta(weeks=1)


def reef_records(now: datetime) -> Iterator[Record]:
    chance, (sparse, murky) = random.Random(1), weeks_of(now)
    yield from (
        Analysis(id=name, revision=rank, simulated=True, software="simulated", models={}, settings={})
        for rank, name in enumerate((_OLD, _NEW))
    )
    for seed, camera in enumerate((ITS_CAMERA, "south", "slope")):
        site = {"site": "Coral Bay (simulated)", "timezone": ZONE, "latitude": None, "longitude": None}
        yield (place := Deployment(id=f"simulated-{camera}", simulated=True, camera=camera, profile="reef", **site))
        down = sparse + timedelta(days=1), sparse + timedelta(days=6)
        yield Outage(id=f"down-{camera}", cause="unreachable", start=down[0], end=down[1], **about(place))
        yield Alert(
            id=f"silent-{camera}",
            type="camera-silent",
            severity="warning",
            raised=down[0],
            cleared=down[1],
            **about(place),
            message="The camera gives no frames: it does not answer.",
        )
        pictures = _pictures(Reef(seed + 1))
        for start in clip_starts(place, DAYS, now, range(5, 18)):
            if down[0] <= start < down[1]:
                continue
            view = "dark" if start.hour == 5 else "murky" if murky <= start < murky + timedelta(days=5) else "clear"
            # A second analysis has gone over the last three days.
            for analysis in (_OLD, _NEW) if now - start < timedelta(days=3) else (_OLD,):
                yield (clip := _clip(place, analysis, start, view, chance))
                if start.minute == 50 or now - start < timedelta(days=1):
                    names = {"id": f"{clip.id}-{analysis}", "clip": clip.id, "analysis": analysis, "camera": camera}
                    yield Thumbnail(
                        simulated=True, at_s=CLIP_S / 2, boxes=[], jpeg=chance.choice(pictures[view]), **names
                    )


def _clip(place: Deployment, analysis: str, start: datetime, view: str, chance: random.Random) -> Clip:
    hour, sightings = start.hour + start.minute / 60, list[Sighting]()
    for species, rate in _RATES.items() if view != "dark" else ():
        if (species, place.camera) == (CREPUSCULAR, ITS_CAMERA):
            rate += 7 * (exp(-((hour - 7.4) ** 2) / 0.6) + exp(-((hour - 17.4) ** 2) / 0.6))
        rate *= (
            (0.2 if view == "murky" else 1) * (0.6 if place.camera == "slope" else 1) * (1.1 if analysis == _NEW else 1)
        )
        arrival_s = 0.0
        while (arrival_s := round(arrival_s + chance.expovariate(rate / CLIP_S), 1)) < CLIP_S:
            certainty, naming = round(chance.uniform(0.5, 1), 2), round(min(chance.uniform(0.6, 1.6), 0.99), 2)
            stay = arrival_s, round(min(arrival_s + chance.uniform(20, 160), CLIP_S), 1)
            guess = {"species": species, "species_certainty": naming, "sure": naming >= 0.8}
            sightings.append(
                Sighting(track=len(sightings) + 1, certainty=certainty, link_certainty=1, present=[stay], **guess)
            )
    names = sorted({seen.counted_as for seen in sightings})
    return Clip(
        **clip_fields(place, analysis, start),
        observed_s=CLIP_S * (view != "dark"),
        view=view,
        view_s={view: CLIP_S},
        all_fish=_count(ALL_FISH, sightings) if view != "dark" else None,
        species=[_count(name, [seen for seen in sightings if seen.counted_as == name]) for name in names],
        sightings=sightings,
        windows=[],
        behaviour=_grazing(sightings, hour, chance) if place.camera == "south" and view != "dark" else None,
    )


def _grazing(sightings: list[Sighting], hour: float, chance: random.Random) -> Behaviour:
    """The tangs graze, most in the afternoon."""
    events = []
    for seen in sightings:
        start_s, last_s = seen.present[0]
        while (
            seen.species == _GRAZER
            and (start_s := round(start_s + 3 + chance.expovariate((hour - 5) / 400), 1)) < last_s - 2
        ):
            certainty, frames = round(chance.uniform(0.6, 1), 2), (int(10 * start_s), int(10 * start_s) + 20)
            events.append(
                Event(
                    track=seen.track,
                    start_s=start_s,
                    end_s=start_s + 2,
                    frames=frames,
                    certainty=certainty,
                    sure=certainty >= 0.8,
                )
            )
    minutes = sum(seen.present[0][1] - seen.present[0][0] for seen in sightings) / 60
    all_rate, sure_rate = (
        count / minutes if minutes else None for count in (len(events), sum(event.sure for event in events))
    )
    events.sort(key=lambda event: event.start_s)
    return Behaviour(name="grazing", events=events, per_fish_minute=all_rate, sure_per_fish_minute=sure_rate)


def _count(species: str, sightings: list[Sighting]) -> SpeciesCount:
    fish_s = sum(last_s - first_s for seen in sightings for first_s, last_s in seen.present)
    return species_count(species, "species" if species in _RATES else None, sightings, mean_count=fish_s / CLIP_S)


def _pictures(reef: Reef) -> dict[str, list[str]]:
    clear = [reef.picture(reef.fish_at(time_s)) for time_s in range(0, 24, 4)]
    murk = np.full((HEIGHT, WIDTH, 3), (95, 140, 120), np.uint8)
    views = {
        "clear": clear,
        "murky": [cv2.addWeighted(image, 0.15, murk, 0.85, 0) for image in clear],
        "dark": [clear[0] // 12],
    }
    return {
        view: [small_jpeg(Picture.from_bgr(image), 240, 5000) for image in images] for view, images in views.items()
    }


def crops_of(clip: Clip, chance: random.Random) -> bytes:
    """As a device would send them. Some of the doubtful ones show another species, or no fish at all."""
    reef = Reef(1)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for seen in clip.sightings:
            mistaken = chance.random() > min(seen.certainty, seen.species_certainty or 1) + 0.15
            kind = chance.randrange(len(_RATES) + 2) if mistaken else list(_RATES).index(seen.species)
            x, y, length = (
                chance.uniform(50, 270),
                chance.uniform(50, 190),
                chance.choice((-1, 1)) * chance.uniform(30, 44),
            )
            fish = np.array([(-99, -99, 1)] * kind + [(x, y, length)])[: len(_RATES)]
            archive.writestr(f"{seen.track}.jpg", as_jpeg(square(reef.picture(fish), x, y, 2 * abs(length), 112), 85))
    return content.getvalue()
