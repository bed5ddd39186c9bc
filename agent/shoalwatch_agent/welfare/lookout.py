"""One camera's alerts. One episode is one alert, across as many files and restarts as it lasts."""

import base64
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import cv2

from shoalwatch_agent.origin import Origin
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.frames import Picture
from shoalwatch_agent.view import Sample
from shoalwatch_agent.welfare.blindness import CANNOT_SEE, BlindnessWatch
from shoalwatch_agent.welfare.watch import WelfareWatch
from shoalwatch_sync.records import Alert, WelfareState, Window

log = logging.getLogger(__name__)

_SNAPSHOT_SIDE, _SNAPSHOT_BYTES = 400, 14_000


class Lookout:
    def __init__(
        self,
        camera: CameraSettings,
        site: Site,
        open_alerts: Iterable[Alert] = (),
        saved: dict[str, Any] | None = None,
        accepted_normals: Mapping[str, str] | None = None,
    ) -> None:
        """`saved` is from an earlier run's `saved()`. In `accepted_normals`, a new token for this camera means that
        staff have accepted the tank as it is; another thread may change it."""
        self._camera, saved = camera, saved or {}
        self._open = {alert.type: alert for alert in open_alerts if alert.camera == camera.id}
        self._blindness = BlindnessWatch(camera, site, CANNOT_SEE in self._open)
        self._welfare = (
            WelfareWatch(camera, saved.get("welfare"), set(self._open)) if camera.profile == "tank" else None
        )
        self._accepted_normals, self._accepted = (
            {} if accepted_normals is None else accepted_normals,
            saved.get("accepted"),
        )
        self._picture: Picture | None = None

    def saved(self) -> dict[str, Any]:
        return {"accepted": self._accepted, "welfare": self._welfare.saved() if self._welfare else None}

    def check_view(self, sample: Sample, elapsed_s: float, picture: Picture, origin: Origin) -> Iterator[Alert]:
        self._picture = picture
        cause = self._blindness.check(sample, elapsed_s, origin.start)
        if cause and CANNOT_SEE not in self._open:
            yield self._raise(CANNOT_SEE, {"severity": "warning", "message": cause}, sample.time_s, origin)
        elif not self._blindness.blind:
            yield from self._clear([CANNOT_SEE], sample.time_s, origin)

    def check_window(self, window: Window, offset_s: float, origin: Origin) -> tuple[WelfareState, list[Alert]]:
        assert self._welfare
        if (token := self._accepted_normals.get(self._camera.id, self._accepted)) != self._accepted:
            log.info("%s: taking the tank as it is now for normal", self._camera.id)
            self._accepted = token
            self._welfare.accept_normal()
        end_s = offset_s + window.end_s
        state = self._welfare.judge(window, origin.start.after(end_s), origin.start.local(offset_s + window.start_s))
        concerns = self._welfare.concerns
        alerts = list(self._clear(sorted(self._open.keys() - concerns.keys() - {CANNOT_SEE}), end_s, origin))
        return state, alerts + [
            self._raise(name, concerns[name], end_s, origin) for name in concerns if name not in self._open
        ]

    def _raise(self, name: str, details: dict[str, Any], time_s: float, origin: Origin) -> Alert:
        self._open[name] = Alert(
            id=f"{origin.source}-{name}-{self._camera.id}-{time_s:.0f}",
            complete=False,
            type=name,
            raised=origin.start.after(time_s),
            cleared=None,
            snapshot=_snapshot(self._picture) if self._picture else None,
            **details,
            **origin.record_fields(),
        )
        return self._open[name]

    def _clear(self, names: Iterable[str], time_s: float, origin: Origin) -> Iterator[Alert]:
        for name in names:
            if name in self._open and (now := origin.start.after(time_s)) > self._open[name].raised:
                alert = self._open.pop(name)
                yield alert.model_copy(update={"cleared": now, "complete": True, "revision": alert.revision + 1})


def _snapshot(picture: Picture) -> str:
    """Small enough to leave with its alert in one message."""
    image, scale = picture.to_bgr(), min(_SNAPSHOT_SIDE / max(picture.y.shape), 1)
    while True:
        smaller = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", smaller, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
        if len(jpeg) <= _SNAPSHOT_BYTES:
            return base64.b64encode(jpeg.tobytes()).decode()
        scale *= 0.8
