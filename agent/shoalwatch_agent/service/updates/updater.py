"""An update's way from its order to its report."""

import time
import zipfile
from collections.abc import Sequence

from shoalwatch_agent.service.cameras.context import work_of
from shoalwatch_agent.service.cameras.supervisor import CameraSupervisor
from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_agent.service.storage.transfers import Download
from shoalwatch_agent.service.updates.comparison import Comparison
from shoalwatch_agent.service.updates.store import Trial, UpdateStore
from shoalwatch_models.bundle import BundleError
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.fleet.sealing import RefusedError, UpdateKeys
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.link import tls_context
from shoalwatch_sync.wire.order_ids import REPLAYED
from shoalwatch_sync.wire.orders import Order, Slot, Update


class Updater:
    """Takes one update at a time. The agent starts afresh whenever `wants_restart` is set."""

    def __init__(self, shelf: UpdateStore, config: AgentConfig, before: AgentConfig) -> None:
        """`before` is the configuration without any update that is on trial."""
        self.shelf, self.wants_restart = shelf, False
        self._config = config
        self._before = before
        self._settings = before.updates  # An update cannot shorten its own trial.
        self._keys = UpdateKeys.read(config.updates.key) if config.updates.key else None
        self._waiting: dict[Slot, tuple[str, Update]] = {}
        self._comparison: Comparison | None = None
        self._probed: set[str] = set()
        self._since_s, self._probe_due = time.monotonic(), Every(min(self._settings.trial_s / 5, 20))

    @property
    def download(self) -> Download | None:
        if self.shelf.state.trial or not self._waiting:
            return None
        order, update = min(self._waiting.values(), key=lambda entry: entry[1].version)
        return Download(order, self.shelf.folder / f"{update.slot}-{update.version}.download", update.size)

    def hear(self, order: Order) -> None:
        try:
            if not self._keys:
                raise RefusedError("this device has no updates.key, so it takes no updates")
            update = self._keys.verified(order, self._config.device.id)
        except RefusedError as error:
            self.shelf.report(order.id, "refused", f"an update: {error}")
            return
        newest, its_order = self.shelf.state.seen.get(update.slot, (0, ""))
        waiting = self._waiting.get(update.slot)
        if update.version <= newest and order.id != its_order:
            detail = f"{update.slot} version {update.version}: a replay, since version {newest} has been seen"
            self.shelf.report(order.id + REPLAYED, "refused", detail)
        elif update.version > max(newest, waiting[1].version if waiting else 0):
            self.shelf.folder.mkdir(exist_ok=True)
            self._waiting[update.slot] = order.id, update

    def check(self, posts: Sequence[CameraSupervisor], uplink: Uplink) -> None:
        """Call about once a second."""
        trial, download = self.shelf.state.trial, self.download
        if download and download.offset >= download.size:
            self._begin(download, posts)
        elif trial and trial.stage == "comparing":
            self._compare(trial, posts)
        elif trial and trial.stage == "running":
            self._judge(trial, posts, uplink)

    def _begin(self, download: Download, posts: Sequence[CameraSupervisor]) -> None:
        shelf = self.shelf
        order, update = self._waiting.pop(
            next(slot for slot, entry in self._waiting.items() if entry[0] == download.order)
        )
        shelf.state.seen[update.slot] = update.version, order
        shelf.state.trial = trial = Trial(order=order, slot=update.slot, version=update.version, stage="comparing")
        shelf.save()  # Before a model is loaded, in case that ends the process.
        try:
            assert self._keys
            shelf.unpack(trial, self._keys.opened(update, download.path.read_bytes()))
            config = shelf.config(trial)
            new = [work.pipeline for work in work_of(config)]
            if config.uplink.url.startswith("mqtts"):
                tls_context(config.uplink)
            if update.slot not in ("config", "certificate"):
                if not any(pipeline.models.for_task(update.slot) for pipeline in new):
                    raise RefusedError("no camera on this device uses such a model")
                self._comparison = Comparison(update.slot, [post.work.pipeline for post in posts], new)
        except (RefusedError, InputError, BundleError, OSError, KeyError, zipfile.BadZipFile) as error:
            shelf.conclude("refused", str(error).replace(f"{shelf.folder}/", ""))
            return
        finally:
            download.path.unlink(missing_ok=True)
        self._since_s = time.monotonic()
        shelf.report(order, "trying", f"{update.slot} version {update.version}")

    def _compare(self, trial: Trial, posts: Sequence[CameraSupervisor]) -> None:
        comparison, elapsed_s = self._comparison, time.monotonic() - self._since_s
        if comparison:
            decided = comparison.is_decided and elapsed_s >= self._settings.trial_s
            if not decided and elapsed_s < self._settings.longest_comparison_s:
                return
            comparison.close()
            self._comparison = None
            if objection := comparison.objection:
                self.shelf.conclude("rolled-back", objection)
                return
            self.shelf.report(trial.order, "trying", f"{trial.slot} version {trial.version}: {comparison.summary}")
        trial.stage = "ready"
        trial.worked = [post.id for post in posts if post.works]
        self.shelf.save()
        self.wants_restart = True

    def _why_down(self, post: CameraSupervisor) -> str | None:
        """A camera with a new address is tried even outside its recording hours."""
        status = post.status
        if status.state != "off-hours":
            return status.doing if status.state in ("starting", "down") else None
        if post.id not in self._probed:
            self._probed.add(post.id)
            status.probe_wanted = all(camera.source != post.work.source for camera in self._before.cameras)
        return (status.probe_failure or "it has not answered") if status.probe_wanted else None

    def _judge(self, trial: Trial, posts: Sequence[CameraSupervisor], uplink: Uplink) -> None:
        if self._probe_due():
            uplink.beat_now()
        now_s, trial_s = time.monotonic(), self._settings.trial_s
        down = {post.id: why for post in posts if (why := self._why_down(post))}
        lost = [camera for camera in trial.worked if camera in down]
        if len(posts) - len(down) < min(len(trial.worked), len(posts)):  # One that worked may have been renamed.
            lost += down
        if any(post.worker.restarts for post in posts):
            objection = "a camera's worker failed under it"
        elif now_s - self._since_s < trial_s:
            return
        elif now_s - uplink.answered_s > max(trial_s / 2, 3):
            objection = f"the link was lost under it: {uplink.link.complaint or 'the collector did not answer'}"
        elif lost:
            objection = f"camera {lost[0]} gave no frames under it: {down[lost[0]]}"
        else:
            self.shelf.conclude("applied", "in use")
            self._settings = self._config.updates
            return
        self.shelf.conclude("rolled-back", objection)
        self.wants_restart = True
