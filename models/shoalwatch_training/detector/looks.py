"""The part of the edge detector that knows what things look like: the first three stages of MobileNetV4."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
FINE, COARSE = 64, 96
"""Its channels at strides 8 and 16."""


class _Unit(nn.Module):
    """A convolution whose normalisation stays as it was pretrained, and so can be folded in. That trains faster."""

    scale: Tensor

    def __init__(self, name: str, inputs: int, outputs: int, kernel: int, stride: int = 1, active: bool = True) -> None:
        super().__init__()
        self._name, self._stride, self._active = name, stride, active
        self._groups = inputs if ".dw_" in name else 1
        self.weight = nn.Parameter(
            nn.init.kaiming_normal_(torch.empty(outputs, inputs // self._groups, kernel, kernel))
        )
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("scale", torch.full((outputs, 1, 1, 1), 0.7))

    def take(self, published: dict[str, Tensor]) -> None:
        norm = "bn1" if self._name == "conv_stem" else self._name.replace("conv", "bn" if "w_" in self._name else "bn1")
        scale = published[f"{norm}.weight"] / (published[f"{norm}.running_var"] + 1e-5).sqrt()
        self.weight.data.copy_(published[f"{self._name}.weight"])
        self.bias.data.copy_(published[f"{norm}.bias"] - scale * published[f"{norm}.running_mean"])
        self.scale.copy_(scale.reshape(-1, 1, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        padding = self.weight.shape[-1] // 2
        maps = functional.conv2d(maps, self.weight * self.scale, self.bias, self._stride, padding, 1, self._groups)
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
        published = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        for unit in self.modules():
            if isinstance(unit, _Unit):
                unit.take(published)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(self.first(rgb))
        return fine, self.coarse(fine)
