"""The agent's loop. It alone touches the outbox; cameras and the link reach it through one queue."""

import logging
import math
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from queue import Empty, Queue
from threading import Event

from pydantic import ValidationError

from shoalwatch_agent.service.cameras.context import CameraEvent, CameraWork, Down, Up
from shoalwatch_agent.service.cameras.file_memory import Claims
from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.clock import SAVED_CLOCK, Clock
from shoalwatch_agent.service.config import ServiceConfig
from shoalwatch_agent.service.faults import Faults, printable
from shoalwatch_agent.service.health.local_notifier import LocalNotifier
from shoalwatch_agent.service.health.status import Status, write_status
from shoalwatch_agent.service.health.vitals import Vitals
from shoalwatch_agent.service.storage.commits import Commit, Relief, Storage, clear_the_way
from shoalwatch_agent.service.storage.evidence import Evidence
from shoalwatch_agent.service.storage.transfers import Download, Transfers
from shoalwatch_agent.service.updates.updater import Updater
from shoalwatch_sync.edge.clock_reading import Reading
from shoalwatch_sync.edge.memory import RUNNING_S, Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.edge.rescue import salvage
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Alert, Clip, Record, Skipped, Timed
from shoalwatch_sync.support.sqlite_faults import is_full
from shoalwatch_sync.support.supervision import Every, Supervised, tell_systemd
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.link import Link, Message, Subscribed
from shoalwatch_sync.wire.metrics import Sample, samples_of, serving_metrics
from shoalwatch_sync.wire.orders import Chunk, Order
from shoalwatch_sync.wire.protocol import MessageError, channel_of, down_topic, up_topic

log = logging.getLogger(__name__)

_AgentEvent = CameraEvent | Subscribed | Message

_STEP_S = 0.1
_ROUND_S = 1.0
_REMEMBERING_S = 300
_PURGING_S = 3600
_DAY_S = 86400
_TIDYING_HUNG_S = 600
_MOST_STUCK_THREADS = 3
_MOST_RESTARTS_IF_ONCE = 2
_CAMERAS_STOPPING_S = 5.0
_FAREWELL_S = 2.0  # For the last records and the last heartbeat to be acknowledged.
_FAREWELL_STEP_S = 0.02


class Agent:
    """One configuration's time in use. Everything that it opens is closed with `stack`."""

    def __init__(
        self,
        stack: ExitStack,
        config: ServiceConfig,
        cameras: Sequence[CameraWork],
        *,
        once: bool,
        updater: Updater | None,
        check_outbox: bool,
    ) -> None:
        self._config = config
        self._once = once
        self._updater = updater
        self._update_store = updater.store if updater else None
        self._events: Queue[_AgentEvent] = Queue()
        self._status: Status | None = None
        self._retimed_by: Reading | None = None
        self._cameras_without_frames: list[str] = []
        self._has_caught_up = False

        self._open_storage(stack, check_outbox)
        salvaged = salvage(self._outbox.damaged, self._outbox) if self._outbox.damaged else 0
        self._notifier = LocalNotifier(config, stack)
        self._connect(stack)
        for work in cameras:
            self._put(work.pipeline.deployment, work.pipeline.analysis)
        self._end_episodes_of_removed_cameras(configured={work.settings.id for work in cameras})
        self._outbox.release_checkpoints()
        self._faults = Faults(self._outbox.open_alerts(), cameras[0].pipeline.deployment, self._clock, self._put)
        if self._outbox.damaged:
            kept_as = self._outbox.damaged.name
            message = f"The outbox was damaged, and is kept as {kept_as}; {salvaged} records were saved from it."
            self._faults.happened("records-lost", message, "critical")
        self._start_workers(stack, cameras)

        self._round_due = Every(_ROUND_S)
        self._remembering_due = Every(_REMEMBERING_S)
        self._purge_due = Every(_PURGING_S, at_once=False)

    def run(self, stop: Event) -> int:
        """Until stopped, or until an update needs a new start. Gives the number of files and cameras that failed."""
        tell_systemd("READY=1")
        while not stop.is_set() and not self._wants_restart() and not self._is_done():
            self._step(_STEP_S)
        self._stop_cameras()
        self._send_the_last_records()
        self._storage.commit(Commit([], self._clock_notes()))
        self._publish_status(running=False)
        return sum(camera.status.failures for camera in self._cameras)

    def _open_storage(self, stack: ExitStack, check_outbox: bool) -> None:
        data_dir = self._config.device.data_dir
        self._evidence = Evidence(data_dir, self._config.storage)
        clear_the_way(data_dir, self._evidence)
        self._outbox = stack.enter_context(closing(Outbox(data_dir, check_outbox)))
        self._storage = Storage(self._outbox, self._evidence, self._config.storage)
        self._clock = Clock(self._outbox.recall(SAVED_CLOCK))
        self._vitals = Vitals(
            self._config,
            outbox=self._outbox,
            storage=self._storage,
            evidence=self._evidence,
            clock=self._clock,
            stays=not self._once,
        )

    def _connect(self, stack: ExitStack) -> None:
        device = self._config.device.id
        self._link = stack.enter_context(closing(Link(self._config.uplink, device, down_topic(device), self._events)))
        self._uplink = Uplink(device, self._outbox, self._link, self._heartbeat)
        self._transfers = Transfers(self._evidence, publish=self._publish_chunk, report=self._put)
        stack.callback(self._transfers.close)
        stack.enter_context(serving_metrics(self._config.metrics, self._samples))

    def _start_workers(self, stack: ExitStack, cameras: Sequence[CameraWork]) -> None:
        claims: Claims = {}
        self._cameras = [
            CameraSupervisor(
                work,
                outbox=self._outbox,
                evidence=self._evidence,
                clock=self._clock,
                claims=claims,
                once=self._once,
                send=self._events.put,
            )
            for work in cameras
        ]
        self._tidier = Supervised("Tidying", lambda: self._evidence.keep_tidy, _TIDYING_HUNG_S)
        stack.callback(self._tidier.close)
        for camera in self._cameras:
            camera.start()
            stack.callback(camera.worker.close, patience_s=0)

    def _end_episodes_of_removed_cameras(self, configured: set[str]) -> None:
        reading = self._clock.reading
        for episode in self._outbox.open_episodes():
            if episode.camera and episode.camera not in configured:
                self._put(reading.ended(episode, reading.at(time.monotonic())))  # type: ignore[type-var]

    def _wants_restart(self) -> bool:
        return self._updater is not None and self._updater.wants_restart

    def _is_done(self) -> bool:
        if not self._once:
            return False
        workers = [camera.worker for camera in self._cameras]
        have_ended = all(worker.finished or worker.restarts > _MOST_RESTARTS_IF_ONCE for worker in workers)
        return have_ended and self._events.empty() and not self._storage.stuck and self._uplink.synced

    def _stop_cameras(self) -> None:
        """A live clip in progress is finished first."""
        for camera in self._cameras:
            camera.worker.stop()
        deadline_s = time.monotonic() + _CAMERAS_STOPPING_S
        for camera in self._cameras:
            camera.worker.close(max(deadline_s - time.monotonic(), 0))

    def _send_the_last_records(self) -> None:
        deadline_s = time.monotonic() + _FAREWELL_S
        self._uplink.beat_now()
        while not self._events.empty() or (self._link.ready and time.monotonic() < deadline_s):
            self._step(_FAREWELL_STEP_S, with_rounds=False)
            if self._events.empty() and self._uplink.synced:
                break

    def _step(self, wait_s: float, with_rounds: bool = True) -> None:
        try:
            with suppress(Empty):
                self._take(self._events.get(timeout=wait_s))
            if with_rounds and self._round_due():
                self._make_round()
            self._retime_records()
        except (sqlite3.OperationalError, OSError) as error:
            if isinstance(error, sqlite3.OperationalError) and not is_full(error):
                raise
            log.error("The disk took no more (%s)", getattr(error, "strerror", error))
            with suppress(sqlite3.OperationalError):
                self._storage.relieve(Relief.SENT_RECORDS)
            self._uplink.send(alerts_only=True)
        else:
            # Records wait while their times are being corrected, or they would cross the link twice.
            self._uplink.send(alerts_only=self._retimed_by != self._clock.reading)
        if self._link.has_room:
            self._transfers.send(self._download(), link_is_idle=self._uplink.synced)

    def _retime_records(self) -> None:
        """A few at each step, until none is left that an earlier reading of the clock timed."""
        reading = self._clock.reading
        if self._retimed_by != reading and not self._outbox.retime(reading):
            self._retimed_by = reading
            self._storage.commit(Commit([], self._clock_notes()))

    def _take(self, event: _AgentEvent) -> None:
        if isinstance(event, Commit):
            self._commit(event)
        elif isinstance(event, Down | Up):
            self._camera(event.camera).hear(event)
        elif isinstance(event, Subscribed) or channel_of(event.topic) == "ack":
            answer = self._uplink.handle(event)
            if answer:
                self._clock.hear(answer)
        else:
            try:
                self._obey(event)
            except (MessageError, ValidationError):
                log.warning("Passed over a malformed order")

    def _obey(self, message: Message) -> None:
        if channel_of(message.topic) == "chunk":
            self._transfers.hear(Chunk.unpacked(message.payload), self._download())
            return
        order = Order.model_validate_json(message.payload)
        if order.fetch:
            self._transfers.upload(order.id, order.fetch)
        elif self._updater:
            self._updater.hear(order)

    def _download(self) -> Download | None:
        return self._updater.download if self._updater else None

    def _publish_chunk(self, chunk: bytes) -> None:
        self._link.publish(up_topic(self._config.device.id, "chunk"), chunk)

    def _camera(self, camera_id: str) -> CameraSupervisor:
        return next(camera for camera in self._cameras if camera.id == camera_id)

    def _put(self, *records: Record) -> None:
        self._commit(Commit(list(records)))

    def _commit(self, commit: Commit) -> None:
        reading = self._clock.reading
        records = [reading.retimed(record) if isinstance(record, Timed) else record for record in commit.records]
        alerts = [record for record in records if isinstance(record, Alert)]
        for alert in alerts:  # This comes first, since news is told only once however often it is queued.
            self._notifier.tell(alert)
        notes = (commit.notes or {}) | self._progress_notes([commit.checkpoint, *records])
        is_stored = self._storage.commit(Commit(records, notes, commit.checkpoint))
        if not is_stored:
            for alert in alerts:
                self._uplink.send_unstored(alert)
        for record in records:
            if isinstance(record, Skipped) and not record.mended:
                self._alert_to_skipped(record)

    def _progress_notes(self, records: Sequence[Record | None]) -> Notes:
        """How far each live camera among these records has been watched."""
        notes: Notes = {}
        for record in records:
            if isinstance(record, Clip):
                camera = self._camera(record.camera)
                if camera.work.is_live:
                    notes |= camera.progress(record) | self._clock_notes()
        return notes

    def _clock_notes(self) -> Notes:
        return SAVED_CLOCK.note(self._clock.saved())

    def _alert_to_skipped(self, skipped: Skipped) -> None:
        what = "was analysed only in part" if skipped.partly else "was not analysed"
        message = f"{skipped.file} {what}: {skipped.reason}. `shoalwatch export skipped` lists any others."
        self._faults.happened("footage-skipped", message, where=self._camera(skipped.camera).work.pipeline.deployment)

    def _make_round(self) -> None:
        self._end_if_threads_have_piled_up()
        tell_systemd("WATCHDOG=1")
        self._publish_status()
        self._restart_own_threads()
        self._beat_if_there_is_news()
        self._beat_once_caught_up()
        self._notifier.check_centre(self._uplink, self._clock.reading)
        self._notifier.check_deliveries(self._faults)
        self._storage.check()
        self._vitals.check(self._faults)
        for camera in self._cameras:
            camera.check(self._faults)
        if self._updater:
            self._updater.check(self._cameras, self._uplink)
            self._updater.pass_on_reports(self._put, self._faults, self._uplink)
        if self._remembering_due():
            self._storage.commit(Commit([], self._clock_notes() | RUNNING_S.note(self._outbox.running_s)))
        if self._purge_due():
            self._outbox.purge(self._config.device.retention_days * _DAY_S)

    def _end_if_threads_have_piled_up(self) -> None:
        stuck = self._tidier.stuck + sum(camera.worker.stuck for camera in self._cameras)
        if stuck > _MOST_STUCK_THREADS:
            raise InputError("too many threads have hung; ending, so that systemd starts a fresh process")

    def _restart_own_threads(self) -> None:
        if self._link.revive():
            self._note_restart("The link's thread failed")
        fault = self._tidier.check()
        if fault:
            self._note_restart(fault)

    def _note_restart(self, fault: str) -> None:
        self._vitals.restarts += 1
        self._faults.thread_restarted(fault)

    def _beat_if_there_is_news(self) -> None:
        without_frames = [camera.id for camera in self._cameras if camera.status.is_without_frames]
        clock_has_jumped = self._clock.check()
        if clock_has_jumped or without_frames != self._cameras_without_frames:
            self._cameras_without_frames = without_frames
            self._uplink.beat_now()

    def _beat_once_caught_up(self) -> None:
        """The first heartbeat leaves before the clock is confirmed and the backlog sent, and so looks amiss."""
        has_been_answered = math.isfinite(self._uplink.answered_s)
        if has_been_answered and not self._has_caught_up and not self._outbox.waiting(1):
            self._has_caught_up = True
            self._uplink.beat_now()

    def _heartbeat(self) -> Heartbeat:
        return self._vitals.heartbeat(self._cameras, self._update_store)

    def _publish_status(self, running: bool = True) -> None:
        now_s = time.monotonic()
        answered_s = self._uplink.answered_s
        trial = self._update_store.state.trial if self._update_store else None
        self._status = Status(
            written_s=now_s,
            running=running,
            uplink="connected" if self._link.ready else self._link.complaint or "connecting",
            answered_s_ago=round(now_s - answered_s, 1) if answered_s > 0 else None,
            doing={camera.id: printable(camera.status.doing) for camera in self._cameras},
            alerts=[alert.message for alert in self._outbox.open_alerts()],
            update=f"trying {trial.name}" if trial else None,
            heartbeat=self._heartbeat(),
        )
        write_status(self._config.device.data_dir, self._status)

    def _samples(self) -> Iterator[Sample]:
        status = self._status
        if status:
            yield from samples_of(self._config.device.id, status.heartbeat, status.answered_s_ago)
