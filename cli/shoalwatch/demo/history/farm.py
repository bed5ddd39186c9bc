"""A week of two tanks. The fish spread out and speed up at meals, and those of one tank have just turned lethargic."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from shoalwatch.demo.history.common import CLIP_S, alert_fields, clip_fields, clip_starts, deployment, thumbnail
from shoalwatch.demo.tank import SETTINGS, SIDE, Tank
from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.tank.metrics import MAP_CELLS
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import small_jpeg
from shoalwatch_sync.records import ALL_FISH, Alert, Analysis, Clip, Deployment, Record, SpeciesCount


class _Normal(NamedTuple):
    between_meals: float
    during_a_meal: float
    spread: float
    """The standard deviation of a window's value."""


DEVICE = "fjord-farm"
_ANALYSIS = "simulated-tank"
_DAYS = 7
_FISH = 10
_TANK = SETTINGS.model_copy(update={"feeding": ((time(8), time(8, 10)), (time(16), time(16, 10)))})
_NORMALS = {
    "speed_bl_s": _Normal(1.2, 1.9, 0.08),
    "polarisation": _Normal(0.62, 0.35, 0.05),
    "nearest_neighbour_bl": _Normal(1.1, 1.5, 0.07),
    "rel_home_range": _Normal(0.48, 0.7, 0.04),
    "rel_core_area": _Normal(0.14, 0.24, 0.02),
    "core_ratio": _Normal(0.29, 0.34, 0.02),
    "centre_x": _Normal(0.5, 0.5, 0.03),
    "centre_y": _Normal(0.5, 0.5, 0.03),
    "wip": _Normal(1.5, 1.2, 0.2),
    "adca": _Normal(0.3, 0.35, 0.03),
    "circularity": _Normal(0.5, 0.65, 0.05),
    "cac": _Normal(0.55, 0.3, 0.05),
    "wall_share": _Normal(0.2, 0.1, 0.02),
    "inlet_share": _Normal(0.12, 0.16, 0.02),
}
_OFF_CENTRE = 0.15

_LETHARGIC_TANK = 2
_LETHARGIC_FOR = timedelta(minutes=40)
_LETHARGIC_SPEED_SHARE = 0.38
_NOTICED_AFTER = timedelta(seconds=40)

_THUMBNAILS_FOR = timedelta(hours=4)
_THUMBNAIL_BYTES = 8000


def farm_records(now: datetime) -> Iterator[Record]:
    random = np.random.default_rng(2)
    settings = {"tank": _TANK.model_dump(mode="json")}
    yield Analysis(id=_ANALYSIS, simulated=True, software="simulated", models={}, settings=settings)
    for number in (1, 2):
        place = deployment(f"tank{number}", profile="tank", site="Fjord Farm", timezone="Europe/Oslo")
        yield place
        jpeg = small_jpeg(Picture.from_bgr(Tank(seed=number).picture()), SIDE, _THUMBNAIL_BYTES)
        slow_from = now - _LETHARGIC_FOR if number == _LETHARGIC_TANK else now
        for start in clip_starts(place, _DAYS, now, hours=range(24)):
            # Each tank has its favourite side, which drifts by the day.
            bearing = 1.2 * number + 0.4 * np.sin(start.toordinal())
            clip = _clip(place, start, bearing, slow_from, random)
            yield clip
            if now - start < _THUMBNAILS_FOR:
                yield thumbnail(clip, jpeg, at_s=0)
        if number == _LETHARGIC_TANK:
            yield _lethargy_alert(place, slow_from + _NOTICED_AFTER, jpeg)


def _lethargy_alert(place: Deployment, raised: datetime, snapshot: str) -> Alert:
    return Alert(
        **alert_fields(place, "lethargy", raised),
        complete=False,
        severity="critical",
        cleared=None,
        message="Lethargy: they swim at 0.45 body lengths a second. Normal for this time is 1.04 to 1.36.",
        metric="speed_bl_s",
        value=0.45,
        normal_low=1.04,
        normal_high=1.36,
        snapshot=snapshot,
    )


def _clip(place: Deployment, start: datetime, bearing: float, slow_from: datetime, random: np.random.Generator) -> Clip:
    phase = _TANK.feeding_phase((start + timedelta(seconds=1)).time())
    is_feeding = phase == "during"
    metrics = _metrics(is_feeding, bearing, (slow_from - start).total_seconds(), random)
    all_fish = SpeciesCount(
        species=ALL_FISH,
        rank=None,
        max_n=_FISH,
        max_n_at_s=0,
        mean_count=_FISH,
        tracks=_FISH,
        tracks_by_certainty=(0, 0, _FISH),
    )
    return Clip(
        **clip_fields(place, _ANALYSIS, start),
        observed_s=CLIP_S,
        view="clear",
        view_s={"clear": CLIP_S},
        all_fish=all_fish,
        species=[],
        sightings=[],
        windows=[_window(index, phase, values) for index, values in enumerate(metrics)],
        tank={"density": {phase: _density(bearing, is_feeding, random).tolist()}, "mean_wip": round(bearing, 3)},
    )


def _metrics(
    is_feeding: bool, bearing: float, slow_from_s: float, random: np.random.Generator
) -> list[dict[str, float]]:
    """For each window of a clip."""
    starts_s = np.arange(0, CLIP_S, WINDOW_S)
    noise = random.normal(0, 1, (len(starts_s), len(_NORMALS)))
    columns = {}
    for (name, normal), own_noise in zip(_NORMALS.items(), noise.T, strict=True):
        mean = normal.during_a_meal if is_feeding else normal.between_meals
        columns[name] = mean + normal.spread * own_noise
    columns["centre_x"] += _OFF_CENTRE * np.cos(bearing)
    columns["centre_y"] += _OFF_CENTRE * np.sin(bearing)
    columns["wip"] += bearing - _NORMALS["wip"].between_meals
    columns["speed_bl_s"][starts_s > slow_from_s] *= _LETHARGIC_SPEED_SHARE
    rows = np.column_stack(list(columns.values())).round(3).tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _window(index: int, phase: str, metrics: dict[str, float]) -> dict[str, Any]:
    groups = 2 if metrics["cac"] > _NORMALS["cac"].between_meals else 1
    return {
        "start_s": index * WINDOW_S,
        "end_s": (index + 1) * WINDOW_S,
        "observed_s": WINDOW_S,
        "view": "clear",
        "fish": _FISH,
        "max_n": _FISH,
        "measures": None,
        "activity": metrics["speed_bl_s"],
        "tank": {"feeding": phase, "welfare": "watching", "motionless": 0, "groups": groups, **metrics},
    }


def _density(bearing: float, is_feeding: bool, random: np.random.Generator) -> Floats:
    """In thousandths: a ring that is densest towards `bearing`. At a meal it draws in, widens and evens out."""
    if is_feeding:
        ring_radius = 0.12
        ring_width = 0.16
        lopsidedness = 0.4
    else:
        ring_radius = 0.29
        ring_width = 0.08
        lopsidedness = 1.3
    axis = (np.arange(MAP_CELLS) + 0.5) / MAP_CELLS - 0.5
    x, y = np.meshgrid(axis, axis)
    radius = np.hypot(x, y)
    is_in_the_tank = radius < 0.43
    ring = np.where(is_in_the_tank, np.exp(-(((radius - ring_radius) / ring_width) ** 2)), 0)
    cells = ring * np.exp(lopsidedness * np.cos(np.arctan2(y, x) - bearing)) * random.uniform(0.6, 1.4, ring.shape)
    return np.asarray((1000 * cells / cells.sum()).round().astype(int))
