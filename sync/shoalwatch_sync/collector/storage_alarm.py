"""What the collector does while the master takes nothing. It says so, and passes devices' alerts on from memory."""

import logging
import secrets
import time
from threading import Event

from pydantic import ValidationError
from sqlalchemy import Connection, Engine, delete, select

from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.master.centre_alerts import Fault, as_cleared, new_alert, store_alert
from shoalwatch_sync.master.database import UnavailableError, open_master, utc_now, writing
from shoalwatch_sync.master.notices import queue_in
from shoalwatch_sync.master.rows import replace_rows
from shoalwatch_sync.master.tables import deployments, meta
from shoalwatch_sync.notifications.local import NoticeSender
from shoalwatch_sync.notifications.wording import Place
from shoalwatch_sync.records import Alert
from shoalwatch_sync.support.credentials import redacted
from shoalwatch_sync.support.supervision import tell_systemd
from shoalwatch_sync.wire.protocol import Batch

log = logging.getLogger(__name__)

_PROBE_BYTES = 1_000_000  # A full disk may still take a transaction that changes little.
_QUIET_SHARE = 0.3  # The fault is over when nothing has failed for this share of `cannot_store_s`.
_REOPENING_S = 3


class StorageAlarm:
    def __init__(self, config: CollectorConfig) -> None:
        self._config = config
        self._first_failure_s: float | None = None
        self._last_failure_s = 0.0
        self._alert: Alert | None = None
        self._sender: NoticeSender | None = None
        self._places: dict[tuple[str, str], Place] = {}

    @property
    def is_failing(self) -> bool:
        """While it is, all alerts are told from here, since the master does not know which of them have been."""
        return self._first_failure_s is not None

    def note_places(self, connection: Connection) -> None:
        """Call this while the master works, so that notices can name their sites when it does not."""
        rows = connection.execute(select(deployments))
        self._places = {(row.device, row.id): Place(row.device, row.site, row.timezone) for row in rows}

    def note_failure(self, cause: str) -> None:
        cause = redacted(" ".join(cause.split()))
        log.error("The master database took nothing (%s); devices will send again", cause)
        self._last_failure_s = time.monotonic()
        if self._first_failure_s is None:
            self._first_failure_s = self._last_failure_s
        failing_s = self._last_failure_s - self._first_failure_s
        if not self._alert and failing_s >= self._config.alerts.cannot_store_s:
            message = (
                f"The collector cannot store anything: {cause}. Check the master's disk, and what else is using it. "
                "Devices keep their records, and their alerts are still passed on, but a silent device goes unnoticed."
            )
            self._alert = new_alert(Fault("cannot-store", "critical", message), utc_now())
            self.tell(self._config.name, self._alert)

    def pass_on(self, device: str, batch: Batch) -> None:
        """Tell people of the alerts in a batch that could not be stored."""
        for _, entry in batch.records:
            try:
                self.tell(device, Alert.model_validate(entry))
            except ValidationError:  # Another kind of record.
                continue

    def tell(self, device: str, alert: Alert) -> None:
        if not self._config.notify:
            return
        settings = self._config.alerts
        if not self._sender:
            self._sender = NoticeSender(folder=None, targets=self._config.notify, undelivered_s=settings.undelivered_s)
        place = self._places.get((device, alert.deployment), Place(device))
        self._sender.tell(alert, place, settings.explorer_url)

    def probe(self, master: Engine) -> None:
        """End the fault if the master works again. It raises the database's error if that still does not."""
        with writing(master) as connection:
            replace_rows(connection, meta, [{"key": "probe", "value": secrets.token_hex(_PROBE_BYTES // 2)}])
        with writing(master) as connection:
            connection.execute(delete(meta).filter_by(key="probe"))
        if time.monotonic() - self._last_failure_s >= _QUIET_SHARE * self._config.alerts.cannot_store_s:
            self._hand_back(master)

    def close(self) -> None:
        if self._sender:
            self._sender.close()

    def _hand_back(self, master: Engine) -> None:
        """What was told meanwhile joins the master's queue, so that nobody hears it twice."""
        if self._sender and self._sender.dispatcher.is_sending:
            return
        with writing(master) as connection:
            if self._sender:
                with self._sender.queue.opened() as queue:
                    queue_in(connection).take_over(queue)
            if self._alert:
                store_alert(connection, self._config.name, as_cleared(self._alert, utc_now()))
        if self._sender:
            self._sender.close(patience_s=0)
        self._first_failure_s = None
        self._alert = None
        self._sender = None


def open_when_possible(place: str, alarm: StorageAlarm, stop: Event) -> Engine | None:
    """Keep trying, because a collector that ended for a full disk or a database that is down would tell nobody.

    Gives None if it is stopped first.
    """
    while not stop.is_set():
        try:
            return open_master(place, write=True)
        except UnavailableError as error:
            alarm.note_failure(str(error))
            tell_systemd("READY=1\nWATCHDOG=1")
            stop.wait(_REOPENING_S)
    return None
