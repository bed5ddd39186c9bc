"""DINOv2's small transformer, frozen, with a head that proposes a box at every seventh pixel."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shoalwatch_agent.detection.large import PATCH
from shoalwatch_training.networks import Block, box_layer, conv_norm_relu, published_weights

BACKBONE = "timm/vit_small_patch14_dinov2.lvd142m"

_WIDTH = 384
_HEADS = 6
_LAYERS = 12
_TRAINED_GRID = 37  # The patches along a side of the pictures that it was pretrained on.
_READ_AFTER = (6, 12)  # The middle layer knows where edges are, and the last knows what they belong to.
FEATURES = _WIDTH * len(_READ_AFTER)
_MEAN = (123.7, 116.3, 103.5)
_DEVIATION = (58.4, 57.1, 57.4)


def _standardised(pixels: Tensor) -> Tensor:
    return ((pixels.float() - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)).permute(0, 3, 1, 2)


class _Layer(nn.Module):
    """With the parameter names of the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(_WIDTH, 1e-6)
        self.norm2 = nn.LayerNorm(_WIDTH, 1e-6)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(_WIDTH, 3 * _WIDTH), "proj": nn.Linear(_WIDTH, _WIDTH)})
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(_WIDTH, 4 * _WIDTH), "fc2": nn.Linear(4 * _WIDTH, _WIDTH)})
        self.ls1 = nn.ParameterDict({"gamma": torch.ones(_WIDTH)})
        self.ls2 = nn.ParameterDict({"gamma": torch.ones(_WIDTH)})

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.attn["qkv"](self.norm1(tokens)).reshape(1, -1, 3 * _HEADS, _WIDTH // _HEADS).transpose(1, 2)
        queries, keys, values = parts.split(_HEADS, 1)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        tokens = tokens + self.ls1["gamma"] * self.attn["proj"](attended.transpose(1, 2).reshape(1, -1, _WIDTH))
        hidden = functional.gelu(self.mlp["fc1"](self.norm2(tokens)))
        result: Tensor = tokens + self.ls2["gamma"] * self.mlp["fc2"](hidden)
        return result


class Backbone(nn.Module):
    """Takes one RGB picture whose sides are multiples of `PATCH`, and gives `FEATURES` for each patch."""

    def __init__(self) -> None:
        super().__init__()
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv2d(3, _WIDTH, PATCH, PATCH)})
        self.cls_token = nn.Parameter(torch.zeros(1, 1, _WIDTH))
        self.pos_embed = nn.Parameter(torch.zeros(1, _TRAINED_GRID**2 + 1, _WIDTH))
        self.blocks = nn.ModuleList(_Layer() for _ in range(_LAYERS))
        weights = published_weights(BACKBONE)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, pixels: Tensor) -> Tensor:
        patches = self.patch_embed["proj"](_standardised(pixels))
        rows, columns = patches.shape[2:]
        places = self.pos_embed[:, 1:].reshape(1, _TRAINED_GRID, _TRAINED_GRID, _WIDTH).permute(0, 3, 1, 2)
        patches = patches + functional.interpolate(places, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.cls_token + self.pos_embed[:, :1], patches.flatten(2).transpose(1, 2)], 1)
        features = []
        for depth, layer in enumerate(self.blocks, 1):
            tokens = layer(tokens)
            if depth in _READ_AFTER:
                features.append(functional.layer_norm(tokens[:, 1:], (_WIDTH,)))
        return torch.cat(features, 2).reshape(1, rows, columns, FEATURES)


def _unit(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2 * dilation, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Head(nn.Module):
    """A patch is too coarse to part small fish, so the last layers also see the pixels themselves."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.1), _unit(FEATURES, 96, 1))
        self.widen = nn.ModuleList(_unit(96, 96, dilation=dilation) for dilation in (1, 2, 3))
        self.upsample = nn.Sequential(nn.Conv2d(96, 4 * 48, 1), nn.PixelShuffle(2))
        self.detail = nn.Sequential(
            conv_norm_relu(3, 16, stride=2),
            conv_norm_relu(16, 32, stride=2),
            conv_norm_relu(32, 32),
            conv_norm_relu(32, 48),
        )
        self.fine = nn.Sequential(Block(48, 48), conv_norm_relu(48, 48))
        self.out = box_layer(48)

    def forward(self, features: Tensor, pixels: Tensor) -> Tensor:
        maps = self.narrow(features.permute(0, 3, 1, 2))
        for unit in self.widen:
            maps = maps + unit(maps)
        colours = _standardised(pixels)
        contrast = colours - colours.mean((2, 3), keepdim=True)
        maps = self.upsample(maps)
        maps = maps + functional.interpolate(self.detail(contrast), maps.shape[2:], mode="bilinear")
        grid: Tensor = self.out(self.fine(maps))
        return grid.permute(0, 2, 3, 1)


class LargeNet(nn.Module):
    def __init__(self, backbone: Backbone, head: Head) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = head

    def forward(self, pixels: Tensor) -> Tensor:
        grid: Tensor = self.head(self.backbone(pixels), pixels)
        return grid
