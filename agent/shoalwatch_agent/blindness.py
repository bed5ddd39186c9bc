"""The alert that the camera cannot see."""

from datetime import datetime, time

import astral.sun

from shoalwatch_agent.origin import Origin
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.view import Sample
from shoalwatch_sync.records import Alert

ALERT_TYPE = "cannot-see"
_RAISE_S, _CLEAR_S = 20.0, 5.0
_LONGEST_NIGHT_S = 20 * 3600.0
_SURELY_LIT = time(9), time(15)
_SUN_DEGREES = 10.0
_CAUSES = {
    "dark": "the picture is dark when it should be light. Check the lamps, the power and the lens",
    "fouled": "the picture is blank or largely covered. Check and clean the lens",
    "frozen": "the picture has stopped changing. Restart the camera",
    "murky": "the water is too murky",
}


class BlindnessWatch:
    """One episode is one alert, across as many files as it lasts. Pass the one left open by an earlier run."""

    def __init__(self, camera: CameraSettings, site: Site, open_alert: Alert | None = None) -> None:
        self._camera, self._site, self._open = camera, site, open_alert
        self._blind_s = self._unexpected_s = self._seeing_s = 0.0

    def check(self, sample: Sample, elapsed_s: float, origin: Origin) -> Alert | None:
        """The alert, if this sample raises or clears it."""
        now = origin.start.after(sample.time_s)
        if sample.sees:
            self._seeing_s += elapsed_s
            if self._seeing_s >= _CLEAR_S:
                self._blind_s = self._unexpected_s = 0.0
                if (alert := self._open) and now >= alert.raised:
                    self._open = None
                    return alert.model_copy(update={"cleared": now, "complete": True, "revision": alert.revision + 1})
            return None
        self._seeing_s = 0.0
        if self._open or sample.state not in _CAUSES:
            return None
        self._blind_s += elapsed_s
        lit = self._should_be_lit(now, origin.start)
        # With no clock to go by, darkness is night until it has outlasted any night, and a blank picture is a fault.
        if lit is None:
            lit = sample.state != "dark" or self._blind_s > _LONGEST_NIGHT_S
        self._unexpected_s = self._unexpected_s + elapsed_s if lit or sample.state == "frozen" else 0.0
        if self._unexpected_s < _RAISE_S:
            return None
        self._open = Alert(
            id=f"{origin.source}-{ALERT_TYPE}-{self._camera.id}-{sample.time_s:.0f}",
            complete=False,
            type=ALERT_TYPE,
            severity="warning",
            message=f"Camera {self._camera.id} cannot see: {_CAUSES[sample.state]}.",
            raised=now,
            cleared=None,
            **origin.record_fields(),
        )
        return self._open

    def _should_be_lit(self, now: datetime, start: StartTime) -> bool | None:
        hours, latitude, longitude = self._camera.lit_hours, self._site.latitude, self._site.longitude
        by_the_sun = not hours and self._camera.profile == "reef" and not start.in_doubt
        if by_the_sun and latitude is not None and longitude is not None:
            return astral.sun.elevation(astral.Observer(latitude, longitude), now) > _SUN_DEGREES
        if start.local_zone is None:
            return None
        (on, off), clock = hours or _SURELY_LIT, now.astimezone(start.local_zone).time()
        return on <= clock < off if on < off else not off <= clock < on
