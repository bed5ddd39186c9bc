"""A week of two tanks. The fish spread out and speed up at meals, and those of one tank have just turned lethargic."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta

import numpy as np

from shoalwatch.demo.history.common import CLIP_S, about, clip_fields, clip_starts
from shoalwatch.demo.tank import SETTINGS, Tank
from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.settings import WINDOW_S
from shoalwatch_agent.tank.metrics import MAP_CELLS
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import small_jpeg
from shoalwatch_sync.records import ALL_FISH, Alert, Analysis, Clip, Deployment, Record, SpeciesCount, Thumbnail

DEVICE, _ZONE, _DAYS, _FISH = "fjord-farm", "Europe/Oslo", 7, 10
_TANK = SETTINGS.model_copy(update={"feeding": ((time(8), time(8, 10)), (time(16), time(16, 10)))})
_NORMAL = {  # Between meals, during one, and the spread of a window.
    "speed_bl_s": (1.2, 1.9, 0.08), "polarisation": (0.62, 0.35, 0.05), "nearest_neighbour_bl": (1.1, 1.5, 0.07),
    "rel_home_range": (0.48, 0.7, 0.04), "rel_core_area": (0.14, 0.24, 0.02), "core_ratio": (0.29, 0.34, 0.02),
    "centre_x": (0.5, 0.5, 0.03), "centre_y": (0.5, 0.5, 0.03), "wip": (1.5, 1.2, 0.2), "adca": (0.3, 0.35, 0.03),
    "circularity": (0.5, 0.65, 0.05), "cac": (0.55, 0.3, 0.05), "wall_share": (0.2, 0.1, 0.02),
    "inlet_share": (0.12, 0.16, 0.02),
}  # fmt: skip
_SLOWED = timedelta(minutes=40)


def farm_records(now: datetime) -> Iterator[Record]:
    random, settings = np.random.default_rng(2), {"tank": _TANK.model_dump(mode="json")}
    yield (
        analysis := Analysis(id="simulated-tank", simulated=True, software="simulated", models={}, settings=settings)
    )
    for number in (1, 2):
        site = {"site": "Fjord Farm (simulated)", "timezone": _ZONE, "latitude": None, "longitude": None}
        yield (
            place := Deployment(
                id=f"simulated-tank{number}", simulated=True, camera=f"tank{number}", profile="tank", **site
            )
        )
        jpeg = small_jpeg(Picture.from_bgr(Tank(number).picture()), 320, 8000)
        for start in clip_starts(place, _DAYS, now, range(24)):
            yield (clip := _clip(place, analysis.id, start, number, now - _SLOWED if number == 2 else now, random))
            if now - start < timedelta(hours=4):
                yield Thumbnail(
                    id=clip.id,
                    simulated=True,
                    clip=clip.id,
                    analysis=analysis.id,
                    camera=place.camera,
                    at_s=0,
                    boxes=[],
                    jpeg=jpeg,
                )
    yield Alert(
        id="slow",
        complete=False,
        type="lethargy",
        severity="critical",
        raised=now - _SLOWED + timedelta(seconds=40),
        cleared=None,
        message="Lethargy: they swim at 0.45 body lengths a second. Normal for this time is 1.04 to 1.36.",
        metric="speed_bl_s",
        value=0.45,
        normal_low=1.04,
        normal_high=1.36,
        snapshot=jpeg,
        **about(place),
    )


def _clip(
    place: Deployment, analysis: str, start: datetime, number: int, slowed: datetime, random: np.random.Generator
) -> Clip:
    phase, count = _TANK.feeding_phase((start + timedelta(seconds=1)).time()), CLIP_S // WINDOW_S
    calm, fed, spread = np.array(list(_NORMAL.values())).T
    bearing = 1.2 * number + 0.4 * np.sin(
        start.toordinal()
    )  # Each tank has its favourite side, which drifts by the day.
    values = (fed if phase == "during" else calm) + spread * random.normal(0, 1, (count, len(spread)))
    values[:, 6:9] += (0.15 * np.cos(bearing), 0.15 * np.sin(bearing), bearing - 1.5)
    values[:, 0] *= np.where(np.arange(count) * WINDOW_S > (slowed - start).total_seconds(), 0.38, 1)
    seen = {"observed_s": WINDOW_S, "view": "clear", "fish": _FISH, "max_n": _FISH, "measures": None}
    windows = [
        {"start_s": k * WINDOW_S, "end_s": (k + 1) * WINDOW_S, **seen, "activity": row[0]}
        | {
            "tank": {
                "feeding": phase,
                "welfare": "watching",
                "motionless": 0,
                "groups": 1 + (row[11] > 0.55),
                **dict(zip(_NORMAL, row, strict=True)),
            }
        }
        for k, row in enumerate(values.round(3).tolist())
    ]
    fish = {
        "rank": None,
        "max_n": _FISH,
        "max_n_at_s": 0,
        "mean_count": _FISH,
        "tracks": _FISH,
        "tracks_by_certainty": (0, 0, _FISH),
    }
    return Clip(
        **clip_fields(place, analysis, start),
        **{"observed_s": CLIP_S, "view": "clear", "view_s": {"clear": CLIP_S}, "species": [], "sightings": []},
        all_fish=SpeciesCount(species=ALL_FISH, **fish),
        windows=windows,
        tank={"density": {phase: _density(bearing, phase == "during", random).tolist()}, "mean_wip": round(bearing, 3)},
    )


def _density(bearing: float, feeding: bool, random: np.random.Generator) -> Floats:
    axis = (np.arange(MAP_CELLS) + 0.5) / MAP_CELLS - 0.5
    places = axis + 1j * axis[:, None]
    ring = np.exp(-(((abs(places) - (0.12 if feeding else 0.29)) / (0.16 if feeding else 0.08)) ** 2)) * (
        abs(places) < 0.43
    )
    cells = (
        ring
        * np.exp((0.4 if feeding else 1.3) * np.cos(np.angle(places) - bearing))
        * random.uniform(0.6, 1.4, places.shape)
    )
    return np.asarray((1000 * cells / cells.sum()).round().astype(int))
