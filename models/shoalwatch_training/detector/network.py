"""The edge detector: a trunk that sees motion and fine detail, fed by a pretrained branch that knows looks."""

from collections import OrderedDict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shoalwatch_agent.detection.features import CELL, CHANNELS
from shoalwatch_training.detector import looks
from shoalwatch_training.networks import Block, Stem, box_layer, conv_norm, conv_norm_relu

_YUV_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])
_BLACK = np.array([16, 128, 128])
_IMAGENET_MEAN = np.array([123.7, 116.3, 103.5])
_IMAGENET_DEVIATION = 57.6
# Where a cell's colour bytes start.
_U = 32
_V = 36


def _colour_layer() -> nn.Conv2d:
    """A fixed layer that turns a cell into its four half-size pixels, as ImageNet's networks take them."""
    yuv = np.zeros((3, 2, 2, CHANNELS))
    for row, column in np.ndindex(2, 2):
        first = 2 * row * CELL + 2 * column
        yuv[0, row, column, [first, first + 1, first + CELL, first + CELL + 1]] = 0.25
        yuv[1, row, column, _U + 2 * row + column] = 1
        yuv[2, row, column, _V + 2 * row + column] = 1
    weights = _YUV_TO_RGB @ yuv.reshape(3, -1) / _IMAGENET_DEVIATION
    offsets = -(_YUV_TO_RGB @ _BLACK + _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    colours = nn.Conv2d(CHANNELS, 12, 1).requires_grad_(False)
    colours.load_state_dict(
        {"weight": torch.tensor(weights).reshape(12, CHANNELS, 1, 1), "bias": torch.tensor(offsets.repeat(4))}
    )
    return colours


class DetectorNet(nn.Module):
    """Down to stride 32 and back up to stride 8, in plain convolutions, which run fastest in int8.

    Only a fish of some size has looks to go by, so the pretrained branch sees the picture at half size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = Stem(nn.Conv2d(CHANNELS, 48, 1, bias=False), centre=128, scale=64)
        self.colours = _colour_layer()
        self.pretrained = looks.Looks()
        self.looks_middle = conv_norm(looks.FINE, 64, 1)
        self.looks_coarse = conv_norm(looks.COARSE, 128, 1)
        self.fine = nn.Sequential(conv_norm_relu(48, 48, stride=2), conv_norm_relu(48, 48))
        self.middle = nn.Sequential(conv_norm_relu(48, 64, stride=2), Block(64, 64), Block(64, 64))
        # Weights that lack the block `deeper` must still find the other three under their numbers.
        coarse = {
            "0": conv_norm_relu(64, 128, stride=2),
            "1": Block(128, 128),
            "deeper": Block(128, 128),
            "2": conv_norm_relu(128, 64, 1),
        }
        self.coarse = nn.Sequential(OrderedDict(coarse))
        self.merge = nn.Sequential(conv_norm_relu(64, 64), conv_norm_relu(64, 48, 1))
        self.head = conv_norm_relu(48, 48)
        self.out = box_layer(48)

    def forward(self, cells: Tensor) -> Tensor:
        """The cells' bytes come as floats."""
        planes = cells.permute(0, 3, 1, 2)
        near, far = self.pretrained(functional.pixel_shuffle(self.colours(planes), 2))
        fine = self.fine(self.stem.from_planes(planes))
        middle = self._through(self.middle, fine, self.looks_middle(near))
        coarse = self._through(self.coarse, middle, self.looks_coarse(far))
        middle = self.merge(middle + functional.interpolate(coarse, scale_factor=2.0))
        grid: Tensor = self.out(self.head(fine + functional.interpolate(middle, scale_factor=2.0)))
        return grid.permute(0, 2, 3, 1)

    @staticmethod
    def _through(stage: nn.Sequential, maps: Tensor, seen: Tensor) -> Tensor:
        """Run a stage, and add what the pretrained branch has `seen` after its first layer."""
        shrink, *rest = stage
        through: Tensor = shrink(maps) + seen
        for part in rest:
            through = part(through)
        return through

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """Take on a detector's weights. If it was narrower or shallower, what it lacked starts with little effect."""
        if not any(name.startswith("pretrained.") for name in weights):
            self.pretrained.take_pretrained()
        for name, own in self.state_dict().items():
            if name in weights:
                known = weights[name]
                if own.ndim == 4:  # A convolution's known outputs ignore its new inputs.
                    outputs, inputs = known.shape[:2]
                    own[:outputs, inputs:] = 0
                known_part = tuple(slice(length) for length in known.shape)
                own[known_part] = known
            elif name.endswith("bn2.weight"):  # A new block passes its input on unchanged.
                own.zero_()
            elif name in ("looks_middle.1.weight", "looks_coarse.1.weight"):
                own.fill_(0.25)
