"""`shoalwatch train species`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from shoalwatch_agent.arrays import Floats
from shoalwatch_models.bundle import CropPreprocessing, SpeciesManifest
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder, write_bundle
from shoalwatch_training.export import to_onnx
from shoalwatch_training.fitting import Schedule, fit
from shoalwatch_training.networks import SpeciesNet
from shoalwatch_training.precision import low_precision
from shoalwatch_training.species.augment import augment, plain
from shoalwatch_training.species.examples import Crop
from shoalwatch_training.species.labels import FEWEST_TO_CALIBRATE, best_temperature, label_for, label_table

BACKBONE = "timm/resnet18.a1_in1k"
_CROP = CropPreprocessing(size=64, context=1.2)
_BATCH = 64
_MARGIN = 0.25
_HOLD_OUT_ONE_IN = 8


def _chances(crops: Sequence[Crop]) -> Floats:
    """Rare species and short trajectories are drawn more often than their share."""
    sizes = Counter((crop.species, crop.group) for crop in crops)
    weights = np.array([sizes[crop.species, crop.group] ** -0.5 * (3 if crop.from_video else 1) for crop in crops])
    classes = np.unique([crop.species for crop in crops], return_inverse=True)[1]
    weights *= np.bincount(classes, weights)[classes] ** -0.6
    return np.asarray(weights.cumsum() / weights.sum())


def _held_out_groups(crops: Sequence[Crop]) -> set[str]:
    groups = sorted({(crop.from_video, crop.group) for crop in crops})
    return {group for _, group in groups[2::_HOLD_OUT_ONE_IN]}


def _load_backbone(model: SpeciesNet) -> None:
    try:
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
    except OSError as error:
        raise InputError(f"{BACKBONE} could not be fetched ({error}); go online, or add --from-scratch") from None
    renamed = {"conv1": "stem.conv", "bn1": "stem.bn"}
    parts = ((name.partition("."), value) for name, value in weights.items())
    model.load_state_dict(
        {f"{renamed.get(head, head)}.{rest}": value for (head, _, rest), value in parts}, strict=False
    )


def train_species(
    crops: Sequence[Crop], out: Path, *, steps: int | None, pretrained: bool, version: str, credits: str, seed: int
) -> None:
    checkpoint, names = prepare_folder(out), sorted({crop.species for crop in crops})
    steps = steps or min(max(len(crops) // 5, 200), 5000)
    torch.manual_seed(seed)
    model = SpeciesNet(len(names))
    if pretrained:
        _load_backbone(model)
    groups = _held_out_groups(crops)
    rest = [crop for crop in crops if crop.group not in groups]
    taught = {crop.species for crop in rest}
    held_out = [crop for crop in crops if crop.group in groups and crop.species in taught]
    pools = [(pool, _chances(pool)) for pool in (rest, crops)]
    # Logit adjustment (Menon et al. 2021). A species seen in few trajectories must win by a wider margin in
    # training, which leaves it room for individuals that look a little different.
    variety = Counter(species for species, _ in {(crop.species, crop.group) for crop in crops})
    head_start = _MARGIN * torch.tensor([float(variety[name]) for name in names]).log()

    def draw(random: np.random.Generator, use_held_out: bool) -> tuple[torch.Tensor, torch.Tensor]:
        pool, chances = pools[use_held_out]
        chosen = [pool[index] for index in chances.searchsorted(random.random(_BATCH))]
        others = random.integers(len(pool), size=_BATCH)
        pixels = [
            augment(crop.rgb, pool[i].rgb, _CROP.size, _CROP.context, random)
            for crop, i in zip(chosen, others, strict=True)
        ]
        return torch.from_numpy(np.stack(pixels)), torch.tensor([names.index(crop.species) for crop in chosen])

    def loss(random: np.random.Generator, use_held_out: bool) -> torch.Tensor:
        pixels, classes = draw(random, use_held_out)
        share = float(random.beta(0.15, 0.15))  # Mixup: one batch in a few is a visible blend of two fish.
        with low_precision():
            logits = model(torch.lerp(pixels.roll(1, 0).float(), pixels.float(), share))
        wanted = functional.one_hot(classes, len(names)).float()
        wanted = torch.lerp(wanted.roll(1, 0), wanted, share)
        return functional.cross_entropy(logits.float() + head_start, wanted, label_smoothing=0.01)

    def calibrate(average: torch.nn.Module) -> list[float]:
        if len(held_out) < FEWEST_TO_CALIBRATE:
            return [1.0]
        pixels = torch.from_numpy(np.stack([plain(crop.rgb, _CROP.size, _CROP.context) for crop in held_out]))
        logits = torch.cat([average(batch) for batch in torch.split(pixels, 256)])
        return [best_temperature(logits.numpy(), np.array([names.index(crop.species) for crop in held_out]))]

    (temperature,) = fit(model, Schedule(steps, 1.2e-3, seed, checkpoint), loss, calibrate)
    labels = [label_for(name) for name in names]
    card = f"""
Names a fish from a {_CROP.size} px crop. It is the first three stages of ResNet-18, and runs in int8. It knows only
the taxa below, and one with few crops will often be missed.

## Training

{steps:,} steps {f"on from `{BACKBONE}` (Apache-2.0, trained on ImageNet)" if pretrained else "from scratch"}, on \
{len(crops):,} crops. The temperature was fitted
on {len(held_out):,} of them, split by trajectory or video, before they joined the training.

{label_table(crops)}

{credits}"""
    samples = [draw(np.random.default_rng(index), True)[0].numpy() for index in range(6)]
    model_file = to_onnx(model, samples, free_axes=(0,))
    fields = {"version": version, "preprocessing": _CROP, "labels": labels, "temperature": temperature}
    write_bundle(out, model_file, SpeciesManifest, card, **fields)
    checkpoint.unlink(missing_ok=True)
