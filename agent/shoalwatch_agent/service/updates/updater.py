"""An update's way from its order to its report."""

import time
import zipfile
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shoalwatch_agent.service.cameras.context import work_of
from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_agent.service.faults import Faults
from shoalwatch_agent.service.storage.transfers import Download
from shoalwatch_agent.service.updates.comparison import Comparison
from shoalwatch_agent.service.updates.store import Seen, Trial, UpdateStore, update_name
from shoalwatch_models.bundle import BundleError
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.fleet.sealing import RefusedError, UpdateKeys
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.link import tls_context
from shoalwatch_sync.wire.order_ids import REPLAYED
from shoalwatch_sync.wire.orders import Order, Slot, Update

_BEATS_IN_A_TRIAL = 5
_LONGEST_BEAT_INTERVAL_S = 20
_SHORTEST_SILENCE_S = 3  # The link is lost if the collector has not answered for this long, and for half the trial.


class _Waiting(NamedTuple):
    order: str
    update: Update


class Updater:
    """Takes one update at a time. The agent starts afresh whenever `wants_restart` is set."""

    def __init__(self, store: UpdateStore, config: AgentConfig, before: AgentConfig) -> None:
        """`before` is the configuration without any update that is on trial."""
        self.store = store
        self.wants_restart = False
        self._config = config
        self._before = before
        self._settings = before.updates  # An update cannot shorten its own trial.
        self._keys = UpdateKeys.read(config.updates.key) if config.updates.key else None
        self._waiting: dict[Slot, _Waiting] = {}
        self._comparison: Comparison | None = None
        self._probed: set[str] = set()
        self._since_s = time.monotonic()
        self._beat_due = Every(min(self._settings.trial_s / _BEATS_IN_A_TRIAL, _LONGEST_BEAT_INTERVAL_S))

    @property
    def download(self) -> Download | None:
        if self.store.state.trial or not self._waiting:
            return None
        order, update = self._next_waiting()
        return Download(order, self.store.folder / f"{update.slot}-{update.version}.download", update.size)

    def hear(self, order: Order) -> None:
        try:
            if not self._keys:
                raise RefusedError("this device has no updates.key, so it takes no updates")
            update = self._keys.verified(order, self._config.device.id)
        except RefusedError as error:
            self.store.report(order.id, "refused", f"an update: {error}")
            return
        seen = self.store.state.seen.get(update.slot, Seen(version=0, order=""))
        if update.version <= seen.version:
            if order.id != seen.order:
                name = update_name(update.slot, update.version)
                detail = f"{name}: a replay, since version {seen.version} has been seen"
                self.store.report(order.id + REPLAYED, "refused", detail)
            return
        waiting = self._waiting.get(update.slot)
        if not waiting or update.version > waiting.update.version:
            self.store.folder.mkdir(exist_ok=True)
            self._waiting[update.slot] = _Waiting(order.id, update)

    def check(self, cameras: Sequence[CameraSupervisor], uplink: Uplink) -> None:
        """Call about once a second."""
        trial = self.store.state.trial
        download = self.download
        if download and download.offset >= download.size:
            self._begin(download, cameras)
        elif trial and trial.stage == "comparing":
            self._compare(trial, cameras)
        elif trial and trial.stage == "running":
            self._judge(trial, cameras, uplink)

    def pass_on_reports(self, put: Callable[..., None], faults: Faults, uplink: Uplink) -> None:
        """Hand the reports to `put`, which commits them, and alert on those of failure."""
        reports = self.store.state.unsent
        if reports:
            put(*reports)
            for report in reports:
                if report.state in ("refused", "rolled-back"):
                    faults.happened(
                        "update-failed", f"{report.state.capitalize()}: {report.detail}.", subject=report.id
                    )
                elif report.state == "applied":
                    faults.clear_all("update-failed")
            reports.clear()
            self.store.save()
            uplink.beat_now()
        if self.store.failure:
            faults.happened("update-failed", self.store.failure, subject=self.store.failure)
            self.store.failure = None

    def _next_waiting(self) -> _Waiting:
        return min(self._waiting.values(), key=lambda waiting: waiting.update.version)

    def _begin(self, download: Download, cameras: Sequence[CameraSupervisor]) -> None:
        order, update = self._next_waiting()
        del self._waiting[update.slot]
        trial = self.store.begin_trial(order, update)  # This comes before a model is loaded, which may end the process.
        try:
            assert self._keys
            self.store.unpack(trial, self._keys.opened(update, download.path.read_bytes()))
            self._load(trial, cameras)
        except (RefusedError, InputError, BundleError, OSError, KeyError, zipfile.BadZipFile) as error:
            self.store.conclude("refused", str(error).replace(f"{self.store.folder}/", ""))
            return
        finally:
            download.path.unlink(missing_ok=True)
        self._since_s = time.monotonic()
        self.store.report(order, "trying", trial.name)

    def _load(self, trial: Trial, cameras: Sequence[CameraSupervisor]) -> None:
        """Load all that a start under the update would. If it is a model, begin to compare it with the old one."""
        config = self.store.config(trial)
        pipelines = [work.pipeline for work in work_of(config)]
        if config.uplink.url.startswith("mqtts"):
            tls_context(config.uplink)
        if trial.is_of_a_model:
            if not any(pipeline.models.for_task(trial.slot) for pipeline in pipelines):
                raise RefusedError("no camera on this device uses such a model")
            self._comparison = Comparison(trial.slot, [camera.work.pipeline for camera in cameras], pipelines)

    def _compare(self, trial: Trial, cameras: Sequence[CameraSupervisor]) -> None:
        comparison = self._comparison
        if comparison:
            elapsed_s = time.monotonic() - self._since_s
            is_decided = comparison.is_decided and elapsed_s >= self._settings.trial_s
            if not is_decided and elapsed_s < self._settings.longest_comparison_s:
                return
            comparison.close()
            self._comparison = None
            if comparison.objection:
                self.store.conclude("rolled-back", comparison.objection)
                return
            self.store.report(trial.order, "trying", f"{trial.name}: {comparison.summary}")
        trial.stage = "ready"
        trial.worked = [camera.id for camera in cameras if camera.works]
        self.store.save()
        self.wants_restart = True

    def _judge(self, trial: Trial, cameras: Sequence[CameraSupervisor], uplink: Uplink) -> None:
        if self._beat_due():
            uplink.beat_now()
        now_s = time.monotonic()
        trial_s = self._settings.trial_s
        lost_camera = self._lost_camera(trial, cameras)
        if any(camera.worker.restarts for camera in cameras):
            self._roll_back("a camera's worker failed under it")
        elif now_s - self._since_s < trial_s:
            return
        elif now_s - uplink.answered_s > max(trial_s / 2, _SHORTEST_SILENCE_S):
            self._roll_back(f"the link was lost under it: {uplink.link.complaint or 'the collector did not answer'}")
        elif lost_camera:
            self._roll_back(lost_camera)
        else:
            self.store.conclude("applied", "in use")
            self._settings = self._config.updates

    def _roll_back(self, objection: str) -> None:
        self.store.conclude("rolled-back", objection)
        self.wants_restart = True

    def _lost_camera(self, trial: Trial, cameras: Sequence[CameraSupervisor]) -> str | None:
        """The objection, if a camera that worked before the update does not work now."""
        why_down = {}
        for camera in cameras:
            why = self._why_down(camera)
            if why:
                why_down[camera.id] = why
        lost = [camera_id for camera_id in trial.worked if camera_id in why_down]
        working = len(cameras) - len(why_down)
        if working < min(len(trial.worked), len(cameras)):  # One that worked may have been renamed.
            lost.extend(why_down)
        return f"camera {lost[0]} gave no frames under it: {why_down[lost[0]]}" if lost else None

    def _why_down(self, camera: CameraSupervisor) -> str | None:
        """A camera with a new address is tried even outside its recording hours."""
        status = camera.status
        if status.state != "off-hours":
            return status.doing if status.is_without_frames else None
        if camera.id not in self._probed:
            self._probed.add(camera.id)
            status.probe_wanted = all(earlier.source != camera.work.source for earlier in self._before.cameras)
        if status.probe_wanted:
            return status.probe_failure or "it has not answered"
        return None
