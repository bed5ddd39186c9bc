"""Five weeks of a reef, with the two stories of the Fish4Knowledge paper in them.

On one camera a chromis peaks at dawn and dusk. One week has few fish for want of clips, and another for murky water.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import exp
from random import Random
from zoneinfo import ZoneInfo

from shoalwatch.demo.history.common import (
    CLIP_S,
    FPS,
    alert_fields,
    camera_fields,
    clip_fields,
    clip_starts,
    deployment,
    thumbnail,
)
from shoalwatch.demo.history.reef_pictures import SPECIES, pictures_by_view
from shoalwatch.demo.reef import Reef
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
    View,
)

DEVICE = "coral-bay"
ZONE = "Australia/Brisbane"
DAYS = 35
_CAMERAS = ("north", "south", "slope")
_HOURS = range(5, 18)
_DARK_HOUR = 5

_TRACKS_A_CLIP = dict(zip(SPECIES, (4.0, 0.8, 1.5, 1.0), strict=True))
CREPUSCULAR = "Chromis margaritifer"
_CREPUSCULAR_CAMERA = "north"
_PEAK_HOURS = (7.4, 17.4)
_GRAZER = "Zebrasoma scopas"
_GRAZING_CAMERA = "south"
_GRAZING_S = 2
_POOR_CAMERA = "slope"
_SURE_CERTAINTY = 0.8

_FIRST_ANALYSIS = "simulated-1"
_SECOND_ANALYSIS = "simulated-2"
_ANALYSED_TWICE_FOR = timedelta(days=3)


def weeks_of(now: datetime) -> tuple[datetime, datetime]:
    """The Mondays of the week with few clips, and of the murky week."""
    local = now.astimezone(ZoneInfo(ZONE))
    monday = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=local.weekday())
    return monday - timedelta(weeks=3), monday - timedelta(weeks=1)


def reef_records(now: datetime) -> Iterator[Record]:
    chance = Random(1)
    for revision, name in enumerate((_FIRST_ANALYSIS, _SECOND_ANALYSIS)):
        yield Analysis(id=name, revision=revision, simulated=True, software="simulated", models={}, settings={})
    for seed, camera in enumerate(_CAMERAS, 1):
        place = deployment(camera, profile="reef", site="Coral Bay", timezone=ZONE)
        yield place
        yield from _camera_records(place, Reef(seed), now, chance)


def _camera_records(place: Deployment, scene: Reef, now: datetime, chance: Random) -> Iterator[Record]:
    sparse_week, murky_week = weeks_of(now)
    down_from = sparse_week + timedelta(days=1)
    down_until = sparse_week + timedelta(days=6)
    yield Outage(
        **camera_fields(place), id=f"down-{place.camera}", cause="unreachable", start=down_from, end=down_until
    )
    yield Alert(
        **alert_fields(place, "camera-silent", down_from),
        severity="warning",
        cleared=down_until,
        message="The camera gives no frames: it does not answer.",
    )
    pictures = pictures_by_view(scene)
    for start in clip_starts(place, DAYS, now, _HOURS):
        if down_from <= start < down_until:
            continue
        view = _view_at(start, murky_week)
        analyses = [_FIRST_ANALYSIS]
        if now - start < _ANALYSED_TWICE_FOR:
            analyses.append(_SECOND_ANALYSIS)
        for analysis in analyses:
            clip = _clip(place, analysis, start, view, chance)
            yield clip
            is_last_of_its_hour = start.minute == 50
            if is_last_of_its_hour or now - start < timedelta(days=1):
                yield thumbnail(clip, chance.choice(pictures[view]), at_s=CLIP_S / 2)


def _view_at(start: datetime, murky_week: datetime) -> View:
    if start.hour == _DARK_HOUR:
        return "dark"
    if murky_week <= start < murky_week + timedelta(days=5):
        return "murky"
    return "clear"


def _clip(place: Deployment, analysis: str, start: datetime, view: View, chance: Random) -> Clip:
    fields = {**clip_fields(place, analysis, start), "view": view, "view_s": {view: CLIP_S}, "windows": []}
    if view == "dark":
        return Clip(**fields, observed_s=0, all_fish=None, species=[], sightings=[])
    hour = start.hour + start.minute / 60
    sightings: list[Sighting] = []
    for species in SPECIES:
        tracks = _expected_tracks(species, camera=place.camera, hour=hour, view=view, analysis=analysis)
        for arrival_s in _arrivals_s(tracks, chance):
            sightings.append(_sighting(len(sightings) + 1, species, arrival_s, chance))
    names = sorted({seen.counted_as for seen in sightings})
    return Clip(
        **fields,
        observed_s=CLIP_S,
        all_fish=_count(ALL_FISH, sightings),
        species=[_count(name, [seen for seen in sightings if seen.counted_as == name]) for name in names],
        sightings=sightings,
        behaviour=_grazing(sightings, hour, chance) if place.camera == _GRAZING_CAMERA else None,
    )


def _expected_tracks(species: str, *, camera: str, hour: float, view: View, analysis: str) -> float:
    tracks = _TRACKS_A_CLIP[species]
    if species == CREPUSCULAR and camera == _CREPUSCULAR_CAMERA:
        tracks += 7 * sum(exp(-((hour - peak) ** 2) / 0.6) for peak in _PEAK_HOURS)
    if view == "murky":
        tracks *= 0.2
    if camera == _POOR_CAMERA:
        tracks *= 0.6
    if analysis == _SECOND_ANALYSIS:
        tracks *= 1.1
    return tracks


def _arrivals_s(expected: float, chance: Random) -> Iterator[float]:
    """A Poisson process over one clip."""
    time_s = 0.0
    while True:
        time_s = round(time_s + chance.expovariate(expected / CLIP_S), 1)
        if time_s >= CLIP_S:
            return
        yield time_s


def _sighting(track: int, species: str, arrival_s: float, chance: Random) -> Sighting:
    certainty = round(chance.uniform(0.5, 1), 2)
    species_certainty = round(min(chance.uniform(0.6, 1.6), 0.99), 2)
    departure_s = round(min(arrival_s + chance.uniform(20, 160), CLIP_S), 1)
    return Sighting(
        track=track,
        certainty=certainty,
        link_certainty=1,
        species=species,
        species_certainty=species_certainty,
        sure=species_certainty >= _SURE_CERTAINTY,
        present=[(arrival_s, departure_s)],
    )


def _grazing(sightings: list[Sighting], hour: float, chance: Random) -> Behaviour:
    """The tangs graze, most in the afternoon."""
    events_a_second = (hour - _DARK_HOUR) / 400
    events: list[Event] = []
    for seen in sightings:
        if seen.species == _GRAZER:
            events += _grazing_events(seen, events_a_second, chance)
    events.sort(key=lambda event: event.start_s)
    sure_events = [event for event in events if event.sure]
    fish_minutes = _fish_s(sightings) / 60
    return Behaviour(
        name="grazing",
        events=events,
        per_fish_minute=len(events) / fish_minutes if fish_minutes else None,
        sure_per_fish_minute=len(sure_events) / fish_minutes if fish_minutes else None,
    )


def _grazing_events(seen: Sighting, events_a_second: float, chance: Random) -> Iterator[Event]:
    start_s, departure_s = seen.present[0]
    least_apart_s = _GRAZING_S + 1
    while True:
        start_s = round(start_s + least_apart_s + chance.expovariate(events_a_second), 1)
        if start_s >= departure_s - _GRAZING_S:
            return
        certainty = round(chance.uniform(0.6, 1), 2)
        first_frame = int(FPS * start_s)
        yield Event(
            track=seen.track,
            start_s=start_s,
            end_s=start_s + _GRAZING_S,
            frames=(first_frame, first_frame + FPS * _GRAZING_S),
            certainty=certainty,
            sure=certainty >= _SURE_CERTAINTY,
        )


def _count(species: str, sightings: list[Sighting]) -> SpeciesCount:
    mean_count = _fish_s(sightings) / CLIP_S
    return species_count(species, "species" if species in SPECIES else None, sightings, mean_count=mean_count)


def _fish_s(sightings: list[Sighting]) -> float:
    return sum(last_s - first_s for seen in sightings for first_s, last_s in seen.present)
