"""The part of the edge detector that knows what things look like: the first three stages of MobileNetV4."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shoalwatch_training.networks import published_weights

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
FINE = 64
"""Its channels at stride 8."""
COARSE = 96
"""Its channels at stride 16."""


class _Unit(nn.Module):
    """A convolution whose normalisation stays as it was pretrained, and so can be folded in. That trains faster."""

    scale: Tensor

    def __init__(self, name: str, inputs: int, outputs: int, kernel: int, stride: int = 1, active: bool = True) -> None:
        super().__init__()
        self._name = name
        self._stride = stride
        self._active = active
        is_depthwise = ".dw_" in name
        self._groups = inputs if is_depthwise else 1
        weight = torch.empty(outputs, inputs // self._groups, kernel, kernel)
        self.weight = nn.Parameter(nn.init.kaiming_normal_(weight))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("scale", torch.full((outputs, 1, 1, 1), 0.7))

    def _norm_name(self) -> str:
        """What the published weights call the normalisation that follows this convolution."""
        if self._name == "conv_stem":
            return "bn1"
        is_in_a_bottleneck = ".dw_" in self._name or ".pw_" in self._name
        return self._name.replace("conv", "bn" if is_in_a_bottleneck else "bn1")

    def take(self, published: dict[str, Tensor]) -> None:
        norm = self._norm_name()
        scale = published[f"{norm}.weight"] / (published[f"{norm}.running_var"] + 1e-5).sqrt()
        self.weight.data.copy_(published[f"{self._name}.weight"])
        self.bias.data.copy_(published[f"{norm}.bias"] - scale * published[f"{norm}.running_mean"])
        self.scale.copy_(scale.reshape(-1, 1, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        padding = self.weight.shape[-1] // 2
        maps = functional.conv2d(maps, self.weight * self.scale, self.bias, self._stride, padding, groups=self._groups)
        return functional.relu(maps, inplace=True) if self._active else maps


class _Bottleneck(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = super().forward(maps)  # type: ignore[no-untyped-call]
        return maps + change


class Looks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(
            _Unit("conv_stem", 3, 32, 3, 2), _Unit("blocks.0.0.conv", 32, 32, 3, 2), _Unit("blocks.0.1.conv", 32, 32, 1)
        )
        self.first.requires_grad_(False)
        self.fine = nn.Sequential(_Unit("blocks.1.0.conv", 32, 96, 3, 2), _Unit("blocks.1.1.conv", 96, FINE, 1))
        self.coarse = nn.Sequential(
            _Unit("blocks.2.0.dw_start.conv", FINE, FINE, 5, active=False),
            _Unit("blocks.2.0.pw_exp.conv", FINE, 192, 1),
            _Unit("blocks.2.0.dw_mid.conv", 192, 192, 5, 2),
            _Unit("blocks.2.0.pw_proj.conv", 192, COARSE, 1, active=False),
            *(
                _Bottleneck(
                    _Unit(f"blocks.2.{index}.pw_exp.conv", COARSE, 192, 1),
                    _Unit(f"blocks.2.{index}.dw_mid.conv", 192, 192, 3),
                    _Unit(f"blocks.2.{index}.pw_proj.conv", 192, COARSE, 1, active=False),
                )
                for index in range(1, 5)
            ),
            _Bottleneck(
                _Unit("blocks.2.5.dw_start.conv", COARSE, COARSE, 3, active=False),
                _Unit("blocks.2.5.pw_exp.conv", COARSE, 384, 1),
                _Unit("blocks.2.5.pw_proj.conv", 384, COARSE, 1, active=False),
            ),
        )

    def take_pretrained(self) -> None:
        published = published_weights(PRETRAINED)
        for unit in self.modules():
            if isinstance(unit, _Unit):
                unit.take(published)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(self.first(rgb))
        return fine, self.coarse(fine)
