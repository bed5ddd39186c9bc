"""Deciding when a camera that cannot see is at fault."""

from datetime import time

import astral.sun

from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.tank_settings import within
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.view.samples import Sample

CANNOT_SEE = "cannot-see"
_RAISE_S = 20.0
_CLEAR_S = 5.0
_LONGEST_NIGHT_S = 20 * 3600.0
_SURELY_LIT = (time(9), time(15))
_SUN_DEGREES = 10.0  # With the sun higher than this, a camera ought to see.
_CAUSES = {
    "dark": "the picture is dark when it should be light. Check the lamps, the power and the lens",
    "fouled": "the picture is blank or largely covered. Check and clean the lens",
    "frozen": "the picture has stopped changing. Restart the camera",
    "murky": "the water is too murky",
}


class BlindnessWatch:
    def __init__(self, camera: CameraSettings, site: Site, blind: bool) -> None:
        self.blind = blind
        self._camera = camera
        self._site = site
        self._seeing_s = 0.0
        self._blind_s = 0.0
        self._unexpected_s = 0.0
        """For how long it has been blind when it should see."""

    def check(self, sample: Sample, elapsed_s: float, start: StartTime) -> str | None:
        """What to tell people, while the fault lasts. `blind` holds until the camera has seen for a few seconds."""
        self._seeing_s = self._seeing_s + elapsed_s if sample.sees else 0.0
        if self._seeing_s >= _CLEAR_S:
            self.blind = False
            self._blind_s = 0.0
            self._unexpected_s = 0.0
        if sample.sees or sample.state not in _CAUSES:
            return None
        self._blind_s += elapsed_s
        self._unexpected_s = self._unexpected_s + elapsed_s if self._should_see(sample, start) else 0.0
        if self._unexpected_s < _RAISE_S:
            return None
        self.blind = True
        return f"The camera cannot see: {_CAUSES[sample.state]}."

    def _should_see(self, sample: Sample, start: StartTime) -> bool:
        camera = self._camera
        latitude = self._site.latitude
        longitude = self._site.longitude
        clock = start.local(sample.time_s).time()
        if any(within(hours, clock) for hours in camera.tank.cleaning):
            return False
        if sample.state == "frozen" or camera.always_lit:
            return True
        by_the_sun = not camera.lit_hours and camera.traits.is_sunlit and not start.in_doubt
        if by_the_sun and latitude is not None and longitude is not None:
            return astral.sun.elevation(astral.Observer(latitude, longitude), start.after(sample.time_s)) > _SUN_DEGREES
        if start.local_zone is None:  # With no clock to go by, darkness is night until it has outlasted any night.
            return sample.state != "dark" or self._blind_s > _LONGEST_NIGHT_S
        return within(camera.lit_hours or _SURELY_LIT, clock)
