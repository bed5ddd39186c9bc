"""One camera's alerts. One episode is one alert, across as many files and restarts as it lasts."""

import logging
from collections.abc import Iterable, Iterator, Mapping

from shoalwatch_agent.alerts import damage
from shoalwatch_agent.alerts.blindness import CANNOT_SEE, BlindnessWatch
from shoalwatch_agent.alerts.details import Details
from shoalwatch_agent.alerts.saved import SavedCamera
from shoalwatch_agent.alerts.welfare import WelfareWatch
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.windows import ClosedWindow
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.video.jpegs import small_jpeg
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.samples import Sample
from shoalwatch_agent.view.usual import UsualView
from shoalwatch_sync.identities import footage_alert_id
from shoalwatch_sync.records import Alert, WelfareState, Window

log = logging.getLogger(__name__)

_SNAPSHOT_SIDE = 400
_SNAPSHOT_BYTES = 14_000  # Small enough to leave with its alert in one message.


class CameraAlerts:
    def __init__(
        self,
        camera: CameraSettings,
        site: Site,
        open_alerts: Iterable[Alert] = (),
        saved: SavedCamera | None = None,
        accepted_normals: Mapping[str, str] | None = None,
    ) -> None:
        """`saved` is from an earlier run's `saved()`.

        In `accepted_normals`, a new token for this camera means that staff have accepted the tank as it is. Another
        thread may change it.
        """
        saved = saved or SavedCamera()
        self._camera = camera
        self._open = {alert.type: alert for alert in open_alerts if alert.camera == camera.id and alert.source}
        self._blindness = BlindnessWatch(camera, site, blind=CANNOT_SEE in self._open)
        self._damage = damage.DamageWatch()
        self._welfare = WelfareWatch(camera, saved.welfare, set(self._open)) if camera.traits.measures_stock else None
        self._accepted_normals = {} if accepted_normals is None else accepted_normals
        self._accepted = saved.accepted
        self._picture: Picture | None = None
        self.usual_view = UsualView.restored(saved.view, camera.detection.masks)

    def saved(self) -> SavedCamera:
        return SavedCamera(
            accepted=self._accepted,
            welfare=self._welfare.saved() if self._welfare else None,
            view=self.usual_view.saved(self._camera.detection.masks),
        )

    def check_view(self, sample: Sample, elapsed_s: float, picture: Picture, origin: Origin) -> Iterator[Alert]:
        self._picture = picture
        if sample.time_s < origin.judged_s:
            return
        cause = self._blindness.check(sample, elapsed_s, origin.start)
        if cause and CANNOT_SEE not in self._open:
            yield self._raise(CANNOT_SEE, Details(cause, "warning"), sample.time_s, origin)
        elif not self._blindness.blind and not self._damage.is_damaged:
            yield from self._clear([CANNOT_SEE], sample.time_s, origin)

    def check_damage(self, window: ClosedWindow, origin: Origin) -> Iterator[Alert]:
        if window.times_s[0] < origin.judged_s:
            return
        self._damage.check(window, origin)
        if self._damage.is_damaged and CANNOT_SEE not in self._open:
            yield self._raise(CANNOT_SEE, Details(damage.CAUSE, "warning"), window.end_s, origin)

    def check_window(self, window: Window, offset_s: float, origin: Origin) -> tuple[WelfareState, list[Alert]]:
        assert self._welfare
        if offset_s + window.start_s < origin.judged_s:
            return "paused", []
        self._heed_acceptance(self._welfare)
        start_s = offset_s + window.start_s
        end_s = offset_s + window.end_s
        state = self._welfare.judge(window, end=origin.start.after(end_s), local=origin.start.local(start_s))
        concerns = self._welfare.concerns
        ended = self._open.keys() - concerns.keys() - {CANNOT_SEE}
        alerts = list(self._clear(sorted(ended), end_s, origin))
        for name, details in concerns.items():
            if not details:
                continue
            if name not in self._open:
                alerts.append(self._raise(name, details, end_s, origin))
            elif self._open[name].severity == "warning" and details.severity == "critical":
                self._open[name] = self._open[name].revised(snapshot=self._snapshot(), **details._asdict())
                alerts.append(self._open[name])
        return state, alerts

    def _heed_acceptance(self, welfare: WelfareWatch) -> None:
        token = self._accepted_normals.get(self._camera.id, self._accepted)
        if token != self._accepted:
            log.info("%s: taking the tank as it is now for normal", self._camera.id)
            self._accepted = token
            welfare.accept_normal()

    def _snapshot(self) -> str | None:
        return small_jpeg(self._picture, _SNAPSHOT_SIDE, _SNAPSHOT_BYTES) if self._picture else None

    def _raise(self, name: str, details: Details, time_s: float, origin: Origin) -> Alert:
        self._open[name] = Alert(
            id=footage_alert_id(origin.source, name, self._camera.id, time_s),
            complete=False,
            type=name,
            raised=origin.start.after(time_s),
            cleared=None,
            snapshot=self._snapshot(),
            **details._asdict(),
            **origin.record_fields("raised"),
        )
        return self._open[name]

    def _clear(self, names: Iterable[str], time_s: float, origin: Origin) -> Iterator[Alert]:
        for name in names:
            if name not in self._open:
                continue
            now = origin.start.after(time_s)
            if origin.start.reading:
                yield origin.start.reading.ended(self._open.pop(name), now)
            elif now > self._open[name].raised:  # Older footage cannot end an episode.
                yield self._open.pop(name).revised(cleared=now, complete=True)
