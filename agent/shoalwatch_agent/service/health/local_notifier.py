"""Telling the device's own targets, which works without the centre."""

import time
from contextlib import ExitStack

from shoalwatch_agent.service.config import ServiceConfig
from shoalwatch_agent.service.faults import LONGEST_MESSAGE, Faults
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.identities import new_alert_id
from shoalwatch_sync.notifications.local import NoticeSender
from shoalwatch_sync.notifications.wording import NOT_DELIVERED, Place, is_about_delivery
from shoalwatch_sync.records import Alert

_CENTRE_SILENT = "centre-silent"


class LocalNotifier:
    def __init__(self, config: ServiceConfig, stack: ExitStack) -> None:
        self._device = config.device
        self._place = Place(config.device.id, config.site.name, config.site.timezone)
        self._started_s = time.monotonic()
        self._unanswered: Alert | None = None
        self._sender = None
        if config.notify:
            self._sender = NoticeSender(self._device.data_dir, config.notify, undelivered_s=self._device.undelivered_s)
            stack.callback(self._sender.close)

    def tell(self, alert: Alert) -> None:
        if self._sender and alert.type != NOT_DELIVERED:  # The other targets here have had the notice itself.
            self._sender.tell(alert, self._place)

    def check_deliveries(self, faults: Faults) -> None:
        """The centre hears of a notice that one of the device's own targets has not taken."""
        waiting = self._sender.dispatcher.undelivered if self._sender else []
        late = [entry for entry in waiting if not is_about_delivery(entry.notice)]
        if not late:
            faults.clear(NOT_DELIVERED)
            return
        worst = max(late, key=lambda entry: entry.notice.kind == "critical")
        message = f"The device's own {worst.target_name} has not taken this notice: {worst.notice.title}."
        faults.set(NOT_DELIVERED, message, "critical" if worst.notice.kind == "critical" else "warning")

    def check_centre(self, uplink: Uplink, reading: Reading) -> None:
        """A dead centre cannot raise its own alert. This one is told only here, and is no record."""
        now_s = time.monotonic()
        silent_s = now_s - max(uplink.answered_s, self._started_s)
        if silent_s > self._device.uplink_silent_s / 2:
            uplink.beat_now(unless_asking=True)
        if silent_s > self._device.uplink_silent_s and not self._unanswered:
            why = uplink.link.complaint or "the broker is there, but the collector does not answer"
            message = f"Nothing is reaching the centre, so it will send no alerts: {why}. Records are kept."
            self._unanswered = Alert(
                id=new_alert_id(_CENTRE_SILENT),
                deployment="none",
                camera=None,
                type=_CENTRE_SILENT,
                severity="critical",
                message=message[:LONGEST_MESSAGE],
                raised=reading.at(now_s),
                cleared=None,
                **reading.stamped("raised"),
            )
            self.tell(self._unanswered)
        elif silent_s < self._device.uplink_silent_s and self._unanswered:
            self.tell(reading.ended(self._unanswered, reading.at(now_s)))
            self._unanswered = None
