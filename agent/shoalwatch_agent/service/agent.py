"""The agent's loop. It alone touches the outbox; cameras and the link reach it through one queue."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from queue import Empty, Queue
from threading import Event

from pydantic import ValidationError

from shoalwatch_agent.service.cameras.context import CameraWork, Down, Up
from shoalwatch_agent.service.cameras.file_memory import Claims
from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.clock import Clock
from shoalwatch_agent.service.config import ServiceConfig
from shoalwatch_agent.service.faults import Faults
from shoalwatch_agent.service.health.local_notifier import LocalNotifier
from shoalwatch_agent.service.health.status import Status, write_status
from shoalwatch_agent.service.health.vitals import Vitals
from shoalwatch_agent.service.storage.commits import Commit, Storage, clear_the_way
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.service.storage.transfers import Download, Transfers
from shoalwatch_agent.service.updates.updater import Updater
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.rescue import salvage
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Alert, Clip, Record, Skipped, Timed
from shoalwatch_sync.support.sqlite_faults import is_full
from shoalwatch_sync.support.supervision import Every, Supervised, tell_systemd
from shoalwatch_sync.wire.link import Link, Message, Subscribed
from shoalwatch_sync.wire.metrics import Sample, samples_of, serving_metrics
from shoalwatch_sync.wire.orders import Chunk, Order
from shoalwatch_sync.wire.protocol import MessageError, channel_of, down_topic, up_topic

log = logging.getLogger(__name__)

_MOST_STUCK = 3
_FAREWELL_S = 2.0


class Agent:
    """One configuration's time in use. Everything that it opens is closed with `stack`."""

    def __init__(
        self,
        stack: ExitStack,
        config: ServiceConfig,
        cameras: Sequence[CameraWork],
        once: bool,
        updater: Updater | None,
        suspect: bool,
    ) -> None:
        """If the outbox is `suspect`, all of it is checked."""
        device, self._config, self._once, self._updater = config.device, config, once, updater
        self._events: Queue[Commit | Down | Up | Subscribed | Message] = Queue()
        self._status: Status | None = None
        self._shelf = updater.shelf if updater else None
        evidence = Evidence(device.data_dir, config.storage)
        clear_the_way(device.data_dir, evidence)
        self._outbox = outbox = stack.enter_context(closing(Outbox(device.data_dir, suspect)))
        self._storage, self._clock = Storage(outbox, evidence, config.storage), Clock(outbox.recalled("clock"))
        saved = salvage(outbox.damaged, outbox) if outbox.damaged else 0
        self._siren, self._vitals = (
            LocalNotifier(config, stack),
            Vitals(config, outbox, self._storage, evidence, self._clock, not once),
        )
        self._link = link = stack.enter_context(
            closing(Link(config.uplink, device.id, down_topic(device.id), self._events))
        )
        self._uplink = Uplink(device.id, outbox, link, lambda: self._vitals.heartbeat(self._posts, self._shelf))
        self._transfers = Transfers(
            evidence, lambda chunk: link.publish(up_topic(device.id, "chunk"), chunk), self._put
        )
        stack.callback(self._transfers.close)
        stack.enter_context(serving_metrics(config.metrics, self._samples))
        for work in cameras:
            self._put(work.pipeline.deployment, work.pipeline.analysis)
        self._end_episodes_of_others({work.settings.id for work in cameras})
        self._faults = Faults(outbox.open_alerts(), cameras[0].pipeline.deployment, self._clock, self._put)
        if outbox.damaged:
            lost = f"The outbox was damaged, and is kept as {outbox.damaged.name}; {saved} records were saved from it."
            self._faults.happened("records-lost", lost, "critical")
        claims: Claims = {}
        self._posts = [
            CameraSupervisor(work, outbox, evidence, self._clock, claims, once, self._events.put) for work in cameras
        ]
        self._janitor = stack.enter_context(closing(Supervised("Tidying", lambda: evidence.keep_tidy, 600)))
        for post in self._posts:
            post.start()
            stack.callback(post.worker.close, 0)
        self._round_due, self._remembering_due, self._purge_due = Every(1.0), Every(300), Every(3600, at_once=False)
        self._retimed_by: object = None
        self._states: list[str] = []

    def run(self, stop: Event) -> int:
        """Until stopped, or until an update needs a new start. Gives the number of files and cameras that failed."""
        tell_systemd("READY=1")
        while not stop.is_set() and not (self._updater and self._updater.wants_restart) and not self._is_done():
            self._step(0.1)
        for post in self._posts:
            post.worker.stop()
        deadline_s = time.monotonic() + 5
        for post in self._posts:  # A live clip in progress is finished first.
            post.worker.close(max(deadline_s - time.monotonic(), 0))
        deadline_s = time.monotonic() + _FAREWELL_S
        self._uplink.beat_now()
        while not self._events.empty() or (self._link.ready and time.monotonic() < deadline_s):
            self._step(0.02, rounds=False)
            if self._events.empty() and self._uplink.synced:
                break
        self._storage.commit(Commit([], {"clock": self._clock.saved()}))
        self._publish_status(running=False)
        return sum(post.status.failures for post in self._posts)

    @property
    def _download(self) -> Download | None:
        return self._updater.download if self._updater else None

    def _is_done(self) -> bool:
        finished = self._once and all(post.worker.finished or post.worker.restarts > 2 for post in self._posts)
        return finished and self._events.empty() and not self._storage.stuck and self._uplink.synced

    def _step(self, wait_s: float, rounds: bool = True) -> None:
        try:
            with suppress(Empty):
                self._take(self._events.get(timeout=wait_s))
            if rounds and self._round_due():
                self._make_round()
            if self._retimed_by != self._clock.reading and not self._outbox.retime(self._clock.reading):
                self._retimed_by = self._clock.reading
                self._storage.commit(Commit([], {"clock": self._clock.saved()}))
        except (sqlite3.OperationalError, OSError) as error:
            if isinstance(error, sqlite3.OperationalError) and not is_full(error):
                raise
            log.error("The disk took no more (%s)", getattr(error, "strerror", error))
            with suppress(sqlite3.OperationalError):
                self._storage.relieve(1)
            self._uplink.send(alerts_only=True)
        else:  # Records wait while their times are being corrected, or they would cross the link twice.
            self._uplink.send(alerts_only=self._retimed_by != self._clock.reading)
        if self._link.has_room:
            self._transfers.send(self._download, self._uplink.synced)

    def _take(self, event: Commit | Down | Up | Subscribed | Message) -> None:
        if isinstance(event, Commit):
            self._commit(event)
        elif isinstance(event, Down | Up):
            self._post_of(event.camera).hear(event)
        elif isinstance(event, Subscribed) or channel_of(event.topic) == "ack":
            if answer := self._uplink.handle(event):
                self._clock.hear(answer)
        else:
            try:
                self._obey(event)
            except (MessageError, ValidationError):
                log.warning("Passed over a malformed order")

    def _obey(self, message: Message) -> None:
        if channel_of(message.topic) == "chunk":
            self._transfers.hear(Chunk.unpacked(message.payload), self._download)
        elif (order := Order.model_validate_json(message.payload)).fetch:
            self._transfers.upload(order.id, order.fetch)
        elif self._updater:
            self._updater.hear(order)

    def _put(self, *records: Record) -> None:
        self._commit(Commit(list(records)))

    def _commit(self, commit: Commit) -> None:
        reading, memory = self._clock.reading, commit.memory or {}
        records = [reading.retimed(record) if isinstance(record, Timed) else record for record in commit.records]
        alerts = [record for record in records if isinstance(record, Alert)]
        for alert in alerts:  # First, since news is told only once however often it is queued.
            self._siren.tell(alert)
        for clip in (commit.checkpoint, *records):
            if isinstance(clip, Clip) and (post := self._post_of(clip.camera)).work.is_live:
                memory = memory | post.progress(clip) | {"clock": self._clock.saved()}
        if not self._storage.commit(Commit(records, memory, commit.checkpoint)):
            for alert in alerts:
                self._uplink.send_unstored(alert)
        for record in records:
            if isinstance(record, Skipped) and not record.mended:
                what = "was analysed only in part" if record.partly else "was not analysed"
                message = f"{record.file} {what}: {record.reason}. `shoalwatch export skipped` lists any others."
                self._faults.happened(
                    "footage-skipped", message, where=self._post_of(record.camera).work.pipeline.deployment
                )

    def _post_of(self, camera: str) -> CameraSupervisor:
        return next(post for post in self._posts if post.id == camera)

    def _end_episodes_of_others(self, cameras: set[str]) -> None:
        """Cameras that are no longer configured."""
        reading = self._clock.reading
        for episode in self._outbox.open_episodes():
            if episode.camera and episode.camera not in cameras:
                self._put(reading.ended(episode, reading.at(time.monotonic())))  # type: ignore[type-var]
        self._outbox.release_checkpoints()

    def _make_round(self) -> None:
        if sum(worker.stuck for worker in (self._janitor, *(post.worker for post in self._posts))) > _MOST_STUCK:
            raise InputError("too many threads have hung; ending, so that systemd starts a fresh process")
        tell_systemd("WATCHDOG=1")
        self._publish_status()
        for fault in ("The link's thread failed" if self._link.revive() else None, self._janitor.check()):
            if fault:
                self._vitals.restarts += 1
                self._faults.happened("thread-restarted", f"{fault}, and was started again. The device's log says why.")
        states = [post.id for post in self._posts if post.status.state in ("starting", "down")]
        if self._clock.check() or states != self._states:
            self._states = states
            self._uplink.beat_now()
        self._siren.check_centre(self._uplink, self._clock.reading)
        self._siren.check_deliveries(self._faults)
        self._storage.check()
        self._vitals.check(self._faults)
        for post in self._posts:
            post.check(self._faults)
        if self._updater:
            self._updater.check(self._posts, self._uplink)
            self._report_updates(self._updater)
        if self._remembering_due():
            self._storage.commit(Commit([], {"clock": self._clock.saved(), "running_s": self._outbox.running_s}))
        if self._purge_due():
            self._outbox.purge(self._config.device.retention_days * 86400)

    def _report_updates(self, updater: Updater) -> None:
        shelf = updater.shelf
        if reports := shelf.state.unsent:
            self._put(*reports)
            for report in reports:
                if report.state in ("refused", "rolled-back"):
                    message = f"{report.state.capitalize()}: {report.detail}."
                    self._faults.happened("update-failed", message, subject=report.id)
                elif report.state == "applied":
                    self._faults.clear_all("update-failed")
            reports.clear()
            shelf.save()
            self._uplink.beat_now()
        if shelf.failure:
            self._faults.happened("update-failed", shelf.failure, subject=shelf.failure)
            shelf.failure = None

    def _publish_status(self, running: bool = True) -> None:
        shelf, now_s = self._shelf, time.monotonic()
        trial, answered_s = shelf.state.trial if shelf else None, self._uplink.answered_s
        self._status = Status(
            written_s=now_s,
            running=running,
            uplink="connected" if self._link.ready else self._link.complaint or "connecting",
            answered_s_ago=round(now_s - answered_s, 1) if answered_s > 0 else None,
            doing={post.id: "".join(filter(str.isprintable, post.status.doing)) for post in self._posts},
            alerts=[alert.message for alert in self._outbox.open_alerts()],
            update=f"trying {trial.slot} version {trial.version}" if trial else None,
            heartbeat=self._vitals.heartbeat(self._posts, shelf),
        )
        write_status(self._config.device.data_dir, self._status)

    def _samples(self) -> Iterator[Sample]:
        if status := self._status:
            yield from samples_of(self._config.device.id, status.heartbeat, status.answered_s_ago)
