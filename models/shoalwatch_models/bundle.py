"""A model bundle: a folder with `model.onnx`, `manifest.json` and `MODEL_CARD.md`."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

FORMAT = 1
LARGEST_BYTES = 200 * 1000**2
SHIPPED = Path(__file__).parent / "bundles"
MODEL = "model.onnx"
MANIFEST = "manifest.json"
CARD = "MODEL_CARD.md"
WEIGHTS = "weights.safetensors"
TRAINED_ON = "trained-on.txt"
BODY_FEATURES = 755
"""How many numbers describe a crop in the layout `body-parts-1`."""
BEHAVIOUR_SIZE = 32
"""The side, in pixels, of the image that a behaviour model takes."""
BEHAVIOUR_CHANNELS = {"flow": 5, "appearance": 3, "motion": 6}

_HEAT_MAP_STRIDE = 4
_FATAL_ONLY = 4  # One of onnxruntime's levels of logging.


class BundleError(Exception):
    """A bundle cannot be used. The message names it and says why."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Label(_Part):
    name: str = Field(min_length=1, max_length=100)
    rank: Literal["species", "genus", "family", "order", "unknown"]
    """`unknown` marks the output that stands for every fish that the model was not taught."""


class _Format(BaseModel):
    """The one field that can be read from a manifest of any format."""

    format: int = FORMAT


class _Probe(NamedTuple):
    """A blank input that a manifest's model must take, and the shape of the output that it must give."""

    blank: NDArray[Any]
    output_shape: tuple[int, ...]
    promise: str
    """What the manifest says that implies this shape, for an error's message."""


class _Manifest(_Part):
    format: int = FORMAT
    name: str
    version: str
    sha256: str


def _blank_image(side: int, channels: int) -> NDArray[np.uint8]:
    return np.zeros((1, side, side, channels), np.uint8)


class DetectorPreprocessing(_Part):
    features: Literal["yuv-cells-1"] = "yuv-cells-1"


class DetectorManifest(_Manifest):
    task: Literal["detector"] = "detector"
    preprocessing: DetectorPreprocessing = DetectorPreprocessing()
    calibration: tuple[float, float] = (1.0, 0.0)
    """Slope and offset that turn the network's logit into the logit of a box being right."""
    profiles: tuple[Literal["reef", "tank"], ...] = ("reef",)
    """The cameras of a device that take it up when it is pushed there."""

    def probe(self) -> _Probe:
        return _Probe(_blank_image(side=16, channels=64), (1, 8, 8, 5), "describes a detector")


class LargeManifest(_Manifest):
    """The model takes one RGB picture whose sides are multiples of 14, and proposes a box at every seventh pixel."""

    task: Literal["large"] = "large"
    calibration: tuple[float, float] = (1.0, 0.0)

    def probe(self) -> _Probe:
        return _Probe(_blank_image(side=28, channels=3), (1, 4, 4, 5), "describes a large model")


class _Crop(_Part):
    size: int = Field(ge=16, le=512)
    context: float = Field(ge=0.5, le=4)
    """The square crop's side, over the longer side of the fish's box."""


class CropPreprocessing(_Crop):
    layout: Literal["uint8 RGB, batch x height x width x 3"] = "uint8 RGB, batch x height x width x 3"

    def blank(self) -> NDArray[np.uint8]:
        return _blank_image(self.size, channels=3)


class FeaturePreprocessing(_Crop):
    """The model takes a row of floats that describe the crop."""

    layout: Literal["body-parts-1"] = "body-parts-1"

    def blank(self) -> NDArray[np.float32]:
        return np.zeros((1, BODY_FEATURES), np.float32)


class SpeciesManifest(_Manifest):
    task: Literal["species"] = "species"
    preprocessing: CropPreprocessing | FeaturePreprocessing
    labels: tuple[Label, ...] = Field(min_length=2)
    temperature: float = Field(1.0, gt=0)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({label.name for label in self.labels}) < len(self.labels):
            raise ValueError("a label is listed twice")
        return self

    def probe(self) -> _Probe:
        count = len(self.labels)
        return _Probe(self.preprocessing.blank(), (1, count), f"lists {count} labels")


class KeypointsManifest(_Manifest):
    """The model gives a heat map at stride 4 for each keypoint."""

    task: Literal["keypoints"] = "keypoints"
    preprocessing: CropPreprocessing
    keypoints: tuple[str, ...] = Field(min_length=2)
    """From snout to tail."""

    def probe(self) -> _Probe:
        count = len(self.keypoints)
        cells = self.preprocessing.size // _HEAT_MAP_STRIDE
        return _Probe(self.preprocessing.blank(), (1, count, cells, cells), f"lists {count} keypoints")


class BehaviourManifest(_Manifest):
    """The model gives one logit for a square image that has the channels of its `inputs`, in that order."""

    task: Literal["behaviour"] = "behaviour"
    behaviour: str = Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")
    encoding: Literal["flow-1"] = "flow-1"
    inputs: tuple[Literal["flow", "appearance", "motion"], ...] = Field(min_length=1)
    shortest_s: float = Field(ge=0, le=1)
    """The filter drops shorter events, after it has filled gaps up to `longest_gap_s`."""
    longest_gap_s: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if list(self.inputs) != [name for name in BEHAVIOUR_CHANNELS if name in self.inputs]:
            raise ValueError(f"the inputs should be in the order {', '.join(BEHAVIOUR_CHANNELS)}")
        return self

    def probe(self) -> _Probe:
        channels = sum(BEHAVIOUR_CHANNELS[name] for name in self.inputs)
        return _Probe(_blank_image(BEHAVIOUR_SIZE, channels), (1, 1), "names one behaviour")


AnyManifest = DetectorManifest | LargeManifest | SpeciesManifest | KeypointsManifest | BehaviourManifest
Manifest = TypeVar("Manifest", DetectorManifest, LargeManifest, SpeciesManifest, KeypointsManifest, BehaviourManifest)
_ANY_MANIFEST: TypeAdapter[AnyManifest] = TypeAdapter(Annotated[AnyManifest, Field(discriminator="task")])


@dataclass(frozen=True)
class Network:
    """An ONNX model with one input and one output, run on the calling thread."""

    _session: Any
    _input: str

    @classmethod
    def load(cls, model: bytes) -> Self:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import; the API's own switch comes too late.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return cls(session, session.get_inputs()[0].name)

    def __call__(self, batch: NDArray[Any]) -> NDArray[np.float32]:
        result: NDArray[np.float32] = self._session.run(None, {self._input: batch})[0]
        return result


def load_bundle(folder: Path, kind: type[Manifest]) -> tuple[Manifest, Network]:
    """Check a bundle's size, checksum and outputs against its manifest, and make it ready to run."""
    manifest, model = _read(folder)
    if not isinstance(manifest, kind):
        raise BundleError(f"{folder}: this is a {manifest.task} bundle, not a {kind.model_fields['task'].default} one")
    if hashlib.sha256(model).hexdigest() != manifest.sha256:
        raise BundleError(f"{folder}: {MODEL} does not match the checksum in {MANIFEST}; copy the bundle again")
    probe = manifest.probe()
    try:
        network = Network.load(model)
        shape = network(probe.blank).shape
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise BundleError(f"{folder}: {MODEL} does not run as {MANIFEST} describes: {error}") from None
    if shape != probe.output_shape:
        outputs = " x ".join(map(str, shape[1:]))
        raise BundleError(f"{folder}: {MODEL} gives {outputs} outputs, but {MANIFEST} {probe.promise}")
    return manifest, network


def trained_on(folder: Path) -> set[str]:
    """Hashes of the pictures or videos that a model has seen, which an evaluation leaves out."""
    path = folder / TRAINED_ON
    return set(path.read_text().split()) if path.is_file() else set()


def read_manifest(folder: Path) -> AnyManifest:
    return _read(folder)[0]


def _read(folder: Path) -> tuple[AnyManifest, bytes]:
    try:
        if sum((folder / name).stat().st_size for name in (MANIFEST, MODEL)) > LARGEST_BYTES:
            raise BundleError(f"{folder}: past the limit of {LARGEST_BYTES // 1000**2} MB for a model bundle")
        text = (folder / MANIFEST).read_text("utf-8-sig", errors="replace")
        stated = _Format.model_validate_json(text).format
        if stated > FORMAT:
            raise BundleError(f"{folder}: bundle format {stated} needs a newer Shoalwatch")
        return _ANY_MANIFEST.validate_json(text), (folder / MODEL).read_bytes()
    except OSError as error:
        raise BundleError(f"{folder}: not a model bundle ({error.filename}: {error.strerror})") from None
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"][1:]))  # The first part is the task.
        raise BundleError(f"{folder / MANIFEST}: {field} {problem['msg']}") from None
