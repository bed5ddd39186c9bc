"""The updates that a device holds, and the configuration that they make with its own file."""

import hashlib
import io
import logging
import shutil
import zipfile
from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from shoalwatch_agent.service.config import AgentConfig, SourcedCamera
from shoalwatch_agent.service.faults import fit_to_send
from shoalwatch_models.bundle import LARGEST_BYTES, MANIFEST, MODEL, DetectorManifest, read_manifest
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Report, UpdateState
from shoalwatch_sync.support.config import read_config
from shoalwatch_sync.support.replacing import replacing, replacing_text
from shoalwatch_sync.wire.order_ids import WITHDRAWN
from shoalwatch_sync.wire.orders import Slot, Update

log = logging.getLogger(__name__)

Suspect = Slot | Literal["trial"]
"""What may be left out of a start: the update in use in a slot, or the one on trial."""


def update_name(slot: Slot, version: int) -> str:
    return f"{slot} version {version}"


class Seen(NamedTuple):
    version: int
    order: str


class Trial(BaseModel):
    order: str
    slot: Slot
    version: int
    stage: Literal["comparing", "ready", "running"]
    """A model is first compared with the old one. Then any update runs for a while in the old one's place."""
    worked: list[str] = []
    """The cameras that must give frames under it."""

    @property
    def name(self) -> str:
        return update_name(self.slot, self.version)

    @property
    def is_of_a_model(self) -> bool:
        return self.slot not in ("config", "certificate")


class _State(BaseModel):
    seen: dict[Slot, Seen] = {}
    """The newest version and order that has been taken up or turned down."""
    in_use: dict[Slot, int] = {}
    replaced: dict[Slot, str] = {}
    """A hash of the device's own file when it was replaced. If someone on site changes that, it counts again."""
    orders: dict[Slot, str] = {}
    """Of those in use."""
    withheld: dict[Slot, str] = {}
    """Why one of those was left out at the latest start. It is kept, and tried again at the next."""
    trial: Trial | None = None
    unsent: list[Report] = []


class UpdateStore:
    """Kept apart from the outbox, so that losing that does not let an old update be replayed."""

    def __init__(self, own_file: Path) -> None:
        self._own_file = own_file
        self.own = read_config(own_file, AgentConfig)
        self.folder = self.own.device.data_dir / "updates"
        self.state = _State()
        self.failure: str | None = None
        """Of reading or saving the state, until the agent has told of it."""
        try:
            self.state = _State.model_validate_json((self.folder / "state.json").read_bytes())
        except FileNotFoundError:
            pass
        except ValidationError:
            self.failure = "The state of updates was damaged, so the device runs its own files until they come again."
        self._own_hashes = {"config": _hash(own_file), "certificate": _hash(self.own.uplink.certificate)}

    @property
    def in_use(self) -> dict[Slot, int]:
        return {slot: version for slot, version in self.state.in_use.items() if slot not in self.state.withheld}

    @property
    def _overridden(self) -> set[Slot]:
        """The slots whose own file someone on site has changed since, to something other than the update."""
        overridden: set[Slot] = set()
        for slot, version in self.state.in_use.items():
            if slot in self.state.replaced:
                expected_hashes = (self.state.replaced[slot], _hash(self.path(slot, version)))
                if self._own_hashes[slot] not in expected_hashes:
                    overridden.add(slot)
        return overridden

    def path(self, slot: Slot, version: int) -> Path:
        return self.folder / f"{slot}-{version}"

    def sets_to_leave_out(self) -> Iterator[Collection[Suspect]]:
        """The sets of updates that a start may try without: the smallest sets first, and the newest updates first."""
        newest_first = sorted(self.state.in_use.keys() - self._overridden, key=lambda slot: -self.state.in_use[slot])
        suspects: list[Suspect] = [*newest_first]
        if self.state.trial:
            suspects.insert(0, "trial")
        for size in range(len(suspects) + 1):
            yield from combinations(suspects, size)

    def start_without(self, left_out: Collection[Suspect], why: str) -> None:
        """Report what is now withheld, and what is back in use."""
        if "trial" in left_out and self.state.trial:
            self.conclude("rolled-back", why)
        withheld: dict[Slot, str] = {slot: why for slot in left_out if slot != "trial"}
        withheld |= {slot: f"the device's own {slot} has been changed, and is used" for slot in self._overridden}
        before = self.state.withheld
        self.state.withheld = withheld
        for slot, version in self.state.in_use.items():
            if withheld.get(slot) != before.get(slot):
                order = self.state.orders.get(slot) or self.state.seen[slot].order
                state: UpdateState = "rolled-back" if slot in withheld else "applied"
                reason = withheld.get(slot, "in use again")
                self.report(order + WITHDRAWN, state, f"{update_name(slot, version)}: {reason}")

    def set_stage(self, stage: Literal["ready", "running"]) -> None:
        if self.state.trial and self.state.trial.stage != stage:
            self.state.trial.stage = stage
            self.save()

    def config(self, trial: Trial | None = None, left_out: Collection[str] | None = None) -> AgentConfig:
        """Unless told otherwise, it leaves out what was withheld at the latest start."""
        if left_out is None:
            left_out = self.state.withheld
        absent = {*left_out, *self._overridden}
        versions = {slot: version for slot, version in self.state.in_use.items() if slot not in absent}
        if trial and "trial" not in absent:
            versions[trial.slot] = trial.version
        paths = {slot: self.path(slot, version) for slot, version in versions.items()}
        config = self.own
        if "config" in paths:
            config = read_config(paths["config"], AgentConfig, folder=self._own_file.parent)
            if config.device.id != self.own.device.id or config.device.data_dir != self.own.device.data_dir:
                raise InputError("device.id and device.data_dir can be changed only on the device")
        uplink = config.uplink.model_copy(update={"certificate": paths.get("certificate", config.uplink.certificate)})
        updates = config.updates.model_copy(update={"key": self.own.updates.key})
        cameras = tuple(_with_models(camera, paths) for camera in config.cameras)
        return config.model_copy(update={"uplink": uplink, "updates": updates, "cameras": cameras})

    def begin_trial(self, order: str, update: Update) -> Trial:
        self.state.seen[update.slot] = Seen(update.version, order)
        self.state.trial = Trial(order=order, slot=update.slot, version=update.version, stage="comparing")
        self.save()
        return self.state.trial

    def unpack(self, trial: Trial, content: bytes) -> None:
        path = self.path(trial.slot, trial.version)
        files = {path: content}
        if trial.is_of_a_model:
            with zipfile.ZipFile(io.BytesIO(content)) as bundle:
                files = {path / name: bundle.open(name).read(LARGEST_BYTES + 1) for name in (MANIFEST, MODEL)}
        for file, data in files.items():
            with replacing(file) as partial:
                partial.touch(0o600)
                partial.write_bytes(data)

    def conclude(self, state: UpdateState, detail: str) -> None:
        trial = self.state.trial
        assert trial
        self.state.trial = None
        if state == "applied":
            self.state.in_use[trial.slot] = trial.version
            self.state.orders[trial.slot] = trial.order
            self.state.withheld.pop(trial.slot, None)
            if trial.slot in self._own_hashes:
                self.state.replaced[trial.slot] = self._own_hashes[trial.slot]
        self.report(trial.order, state, f"{trial.name}: {detail}")
        kept = {self.path(slot, version) for slot, version in self.state.in_use.items()}
        for path in set(self.folder.glob(f"{trial.slot}-*")) - kept:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def report(self, order: str, state: UpdateState, detail: str) -> None:
        level = logging.INFO if state in ("trying", "applied") else logging.ERROR
        log.log(level, "Update %s: %s", state, detail)
        self.state.unsent.append(Report(id=order, complete=state != "trying", state=state, detail=fit_to_send(detail)))
        self.save()

    def save(self) -> None:
        try:
            with replacing_text(self.folder / "state.json") as file:
                file.write(self.state.model_dump_json(by_alias=True))
        except OSError as error:  # The next start then sees a trial that never ended, and goes back.
            self.failure = f"The state of updates could not be saved ({error.strerror})."


def _with_models(camera: SourcedCamera, paths: dict[Slot, Path]) -> SourcedCamera:
    changes: dict[str, BaseModel] = {}
    if "detector" in paths and camera.uses_network and _suits(paths["detector"], camera):
        changes["detection"] = camera.detection.model_copy(update={"model": paths["detector"]})
    if "species" in paths and camera.names_species:
        changes["species"] = camera.species.model_copy(update={"model": paths["species"]})
    if "keypoints" in paths and camera.traits.measures_stock:
        changes["tank"] = camera.tank.model_copy(update={"keypoints_model": paths["keypoints"]})
    if "behaviour" in paths and (camera.behaviour.model or camera.traits.identifies_fish):
        changes["behaviour"] = camera.behaviour.model_copy(update={"model": paths["behaviour"]})
    return camera.model_copy(update=changes)


def _suits(detector: Path, camera: SourcedCamera) -> bool:
    """A detector that was taught a reef must not take over a tank."""
    manifest = read_manifest(detector)
    return not isinstance(manifest, DetectorManifest) or camera.profile in manifest.profiles


def _hash(path: Path | None) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path and path.is_file() else ""
