"""`shoalwatch train species`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from shoalwatch_agent.arrays import Floats
from shoalwatch_models.bundle import CropPreprocessing, SpeciesManifest
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.export import SAMPLE_BATCHES, to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import SpeciesNet, published_weights
from shoalwatch_training.precision import low_precision
from shoalwatch_training.species.augment import augment, plain
from shoalwatch_training.species.examples import Crop
from shoalwatch_training.species.labels import FEWEST_TO_CALIBRATE, best_temperature, label_for, label_table

BACKBONE = "timm/resnet18.a1_in1k"
_CROP = CropPreprocessing(size=64, context=1.2)
_BATCH = 64
_CALIBRATION_BATCH = 256
_LEARNING_RATE = 1.2e-3
_MARGIN = 0.25
_MIXUP = 0.15  # Both parameters of a beta distribution. One batch in a few is then a visible blend of two fish.
_HOLD_OUT_ONE_IN = 8
_VIDEO_WEIGHT = 3  # Of a crop from a video, beside one from a folder of pictures.
_CROPS_A_STEP = 5
_FEWEST_STEPS = 200
_MOST_STEPS = 5000


class _Pool:
    """Crops to draw batches from. Rare species and short trajectories are drawn more often than their share."""

    def __init__(self, crops: Sequence[Crop], names: Sequence[str]) -> None:
        group_sizes = Counter((crop.species, crop.group) for crop in crops)
        weights = np.array([group_sizes[crop.species, crop.group] ** -0.5 for crop in crops])
        weights[[crop.from_video for crop in crops]] *= _VIDEO_WEIGHT
        self._crops = crops
        self._classes = _classes(crops, names)
        weights *= np.bincount(self._classes, weights)[self._classes] ** -0.6
        self._cumulative_chances = weights.cumsum() / weights.sum()

    def draw(self, random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        """A batch of pixels, and each one's class."""
        chosen = self._cumulative_chances.searchsorted(random.random(_BATCH))
        others = random.integers(len(self._crops), size=_BATCH)
        pixels = [
            augment(self._crops[own].rgb, self._crops[other].rgb, _CROP.size, _CROP.context, random)
            for own, other in zip(chosen, others, strict=True)
        ]
        return torch.from_numpy(np.stack(pixels)), torch.from_numpy(self._classes[chosen])


def _classes(crops: Sequence[Crop], names: Sequence[str]) -> Floats:
    return np.array([names.index(crop.species) for crop in crops], np.int64)


def _hold_out(crops: Sequence[Crop]) -> tuple[list[Crop], list[Crop]]:
    """What may be learned from at once, and the crops of the same species that wait for calibration."""
    groups = sorted({(crop.from_video, crop.group) for crop in crops})
    waiting = {group for _, group in groups[2::_HOLD_OUT_ONE_IN]}
    rest = [crop for crop in crops if crop.group not in waiting]
    taught = {crop.species for crop in rest}
    return rest, [crop for crop in crops if crop.group in waiting and crop.species in taught]


def _head_starts(crops: Sequence[Crop], names: Sequence[str]) -> torch.Tensor:
    """Logit adjustment (Menon et al. 2021).

    A species seen in few trajectories must win by a wider margin in training, which leaves it room for individuals
    that look a little different.
    """
    groups = {(crop.species, crop.group) for crop in crops}
    variety = Counter(species for species, _ in groups)
    return _MARGIN * torch.tensor([float(variety[name]) for name in names]).log()


def _temperature(model: torch.nn.Module, held_out: Sequence[Crop], names: Sequence[str]) -> float:
    if len(held_out) < FEWEST_TO_CALIBRATE:
        return 1.0
    pixels = torch.from_numpy(np.stack([plain(crop.rgb, _CROP.size, _CROP.context) for crop in held_out]))
    logits = torch.cat([model(batch) for batch in torch.split(pixels, _CALIBRATION_BATCH)])
    return best_temperature(logits.numpy(), _classes(held_out, names))


def _load_backbone(model: SpeciesNet) -> None:
    try:
        published = published_weights(BACKBONE)
    except OSError as error:
        raise InputError(f"{BACKBONE} could not be fetched ({error}); go online, or add --from-scratch") from None
    own_names = {"conv1": "stem.conv", "bn1": "stem.bn"}
    renamed = {}
    for name, weights in published.items():
        layer, _, parameter = name.partition(".")
        renamed[f"{own_names.get(layer, layer)}.{parameter}"] = weights
    model.load_state_dict(renamed, strict=False)


def _card(crops: Sequence[Crop], *, held_out: int, steps: int, pretrained: bool, credits: str) -> str:
    origin = f"on from `{BACKBONE}` (Apache-2.0, trained on ImageNet)" if pretrained else "from scratch"
    return f"""
Names a fish from a {_CROP.size} px crop. It is the first three stages of ResNet-18, and runs in int8. It knows only
the taxa below, and one with few crops will often be missed.

## Training

{steps:,} steps {origin}, on {len(crops):,} crops. The temperature was fitted
on {held_out:,} of them, split by trajectory or video, before they joined the training.

{label_table(crops)}

{credits}"""


def train_species(
    crops: Sequence[Crop], out: Path, *, steps: int | None, pretrained: bool, version: str, credits: str, seed: int
) -> None:
    checkpoint = prepare_folder(out)
    names = sorted({crop.species for crop in crops})
    if not steps:
        steps = min(max(len(crops) // _CROPS_A_STEP, _FEWEST_STEPS), _MOST_STEPS)
    torch.manual_seed(seed)
    model = SpeciesNet(len(names))
    if pretrained:
        _load_backbone(model)
    rest, held_out = _hold_out(crops)
    from_rest = _Pool(rest, names)
    from_all = _Pool(crops, names)
    head_starts = _head_starts(crops, names)

    def loss(random: np.random.Generator, use_held_out: bool) -> torch.Tensor:
        """With mixup: each crop is blended with its neighbour in the batch, and so is its answer."""
        pool = from_all if use_held_out else from_rest
        pixels, classes = pool.draw(random)
        share = float(random.beta(_MIXUP, _MIXUP))
        with low_precision():
            logits = model(torch.lerp(pixels.roll(1, 0).float(), pixels.float(), share))
        wanted = functional.one_hot(classes, len(names)).float()
        wanted = torch.lerp(wanted.roll(1, 0), wanted, share)
        return functional.cross_entropy(logits.float() + head_starts, wanted, label_smoothing=0.01)

    schedule = Schedule(steps, _LEARNING_RATE, seed, checkpoint)
    (temperature,) = fit(model, schedule, loss, lambda average: [_temperature(average, held_out, names)])
    samples = [from_all.draw(np.random.default_rng(index))[0].numpy() for index in range(SAMPLE_BATCHES)]
    model_file = to_onnx(model, samples, free_axes=(0,))
    card = _card(crops, held_out=len(held_out), steps=steps, pretrained=pretrained, credits=credits)
    labels = [label_for(name) for name in names]
    write_bundle(
        out,
        model_file,
        SpeciesManifest,
        card,
        version=version,
        preprocessing=_CROP,
        labels=labels,
        temperature=temperature,
    )
    checkpoint.unlink(missing_ok=True)
