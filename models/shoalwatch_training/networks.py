"""The architectures. Each takes bytes as batch x height x width x channels, as the agent has them."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

_UNTRAINED_LOGIT = -4.5  # About one chance in a hundred.


def published_weights(repository: str) -> dict[str, Tensor]:
    return load_file(hf_hub_download(repository, "model.safetensors"))


class Stem(nn.Module):
    """A first convolution with the input's scaling, which `fold` moves into the weights for export."""

    def __init__(self, convolution: nn.Conv2d, centre: float, scale: float) -> None:
        super().__init__()
        self.conv = convolution
        self.bn = nn.BatchNorm2d(convolution.out_channels)
        self._scaling: tuple[float, float] | None = centre, scale

    def forward(self, pixels: Tensor) -> Tensor:
        return self.from_planes(pixels.permute(0, 3, 1, 2))

    def from_planes(self, planes: Tensor) -> Tensor:
        if self._scaling:
            centre, scale = self._scaling
            planes = (planes.float() - centre).mul_(1 / scale)
        return functional.relu(self.bn(self.conv(planes)))

    def fold(self) -> None:
        """Exact when the convolution has no padding or the centre is zero."""
        assert self._scaling and self.bn.running_mean is not None
        centre, scale = self._scaling
        self.conv.weight.data /= scale
        self.bn.running_mean += centre * self.conv.weight.data.sum((1, 2, 3))
        self._scaling = None


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


def conv_norm_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return conv_norm(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


def box_layer(inputs: int) -> nn.Conv2d:
    """Each cell's logit, dx, dy, log width and log height. It starts by seeing almost no fish."""
    out = nn.Conv2d(inputs, 5, 1)
    assert out.bias is not None
    out.weight.data *= 0.1
    out.bias.data.zero_()
    out.bias.data[0] = _UNTRAINED_LOGIT
    return out


class Block(nn.Module):
    """ResNet's basic block, with the parameter names of published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(inputs, outputs, stride=stride)
        self.conv2, self.bn2 = conv_norm(outputs, outputs)
        self.downsample = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        hidden = functional.relu(self.bn1(self.conv1(maps)))
        change = self.bn2(self.conv2(hidden))
        return functional.relu(change + self.downsample(maps))


class KeypointNet(nn.Module):
    """A heat map at stride 4 for each keypoint. Stride 16 sees the whole fish, which tells head from tail."""

    def __init__(self, keypoints: int) -> None:
        super().__init__()
        self.stem = Stem(nn.Conv2d(3, 32, 4, 4, bias=False), centre=128, scale=64)
        self.fine = conv_norm_relu(32, 32)
        self.middle = nn.Sequential(conv_norm_relu(32, 64, stride=2), conv_norm_relu(64, 64))
        self.coarse = nn.Sequential(conv_norm_relu(64, 96, stride=2), Block(96, 96), conv_norm_relu(96, 64))
        self.merge = nn.Sequential(conv_norm_relu(64, 64), conv_norm_relu(64, 32, 1))
        self.head = conv_norm_relu(32, 48)
        self.out = nn.Conv2d(48, keypoints, 1)

    def forward(self, crops: Tensor) -> Tensor:
        fine = self.fine(self.stem(crops))
        middle = self.middle(fine)
        middle = self.merge(middle + functional.interpolate(self.coarse(middle), scale_factor=2.0))
        maps: Tensor = self.out(self.head(fine + functional.interpolate(middle, scale_factor=2.0)))
        return maps


class SpeciesNet(nn.Module):
    """The first three stages of ResNet-18. The fourth would treble the size."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stem = Stem(nn.Conv2d(3, 64, 7, 2, 3, bias=False), centre=0, scale=58)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128, 2), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256, 2), Block(256, 256))
        self.out = nn.Linear(256, classes)

    def forward(self, crops: Tensor) -> Tensor:
        maps = functional.max_pool2d(self.stem(crops), kernel_size=3, stride=2, padding=1)
        pooled = self.layer3(self.layer2(self.layer1(maps))).mean((2, 3))
        logits: Tensor = self.out(functional.dropout(pooled, p=0.1, training=self.training))
        return logits


class BehaviourNet(nn.Module):
    """Only many events can teach the `larger` one. It would learn a few by heart."""

    def __init__(self, channels: int, larger: bool) -> None:
        super().__init__()
        first, second, last = (32, 48, 64) if larger else (24, 32, 48)
        self.stem = Stem(nn.Conv2d(channels, first, 2, 2, bias=False), centre=128, scale=64)
        top = Block(last, last) if larger else conv_norm_relu(last, last)
        self.body = nn.Sequential(conv_norm_relu(first, second, stride=2), conv_norm_relu(second, last, stride=2), top)
        self.out = nn.Linear(last, 1)

    def forward(self, images: Tensor) -> Tensor:
        pooled = self.body(self.stem(images)).mean((2, 3))
        logits: Tensor = self.out(functional.dropout(pooled, p=0.2, training=self.training))
        return logits
