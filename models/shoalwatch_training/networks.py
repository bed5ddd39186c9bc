"""The architectures. Each takes bytes as batch x height x width x channels, as the agent has them."""

from torch import Tensor, nn
from torch.nn import functional


class Stem(nn.Module):
    """A first convolution with the input's scaling, which `fold` moves into the weights for export."""

    def __init__(self, convolution: nn.Conv2d, centre: float, scale: float) -> None:
        super().__init__()
        self.conv, self.bn = convolution, nn.BatchNorm2d(convolution.out_channels)
        self._scaling: tuple[float, float] | None = centre, scale

    def forward(self, pixels: Tensor) -> Tensor:
        return self.from_planes(pixels.permute(0, 3, 1, 2))

    def from_planes(self, planes: Tensor) -> Tensor:
        if self._scaling:
            planes = (planes.float() - self._scaling[0]).mul_(1 / self._scaling[1])
        return functional.relu(self.bn(self.conv(planes)))

    def fold(self) -> None:
        """Exact when the convolution has no padding or the centre is zero."""
        assert self._scaling and self.bn.running_mean is not None
        centre, scale = self._scaling
        self.conv.weight.data /= scale
        self.bn.running_mean += centre * self.conv.weight.data.sum((1, 2, 3))
        self._scaling = None


def layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


def active(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return layer(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


def box_layer(inputs: int) -> nn.Conv2d:
    """Each cell's logit, dx, dy, log width and log height. It starts by seeing almost no fish."""
    out = nn.Conv2d(inputs, 5, 1)
    assert out.bias is not None
    out.weight.data *= 0.1
    out.bias.data.zero_()[0] = -4.5
    return out


class Block(nn.Module):
    """ResNet's basic block, with the parameter names of published weights."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = layer(inputs, outputs, stride=stride)
        self.conv2, self.bn2 = layer(outputs, outputs)
        self.downsample = layer(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class KeypointNet(nn.Module):
    """A heat map at stride 4 for each keypoint. Stride 16 sees the whole fish, which tells head from tail."""

    def __init__(self, keypoints: int) -> None:
        super().__init__()
        self.stem = Stem(nn.Conv2d(3, 32, 4, 4, bias=False), centre=128, scale=64)
        self.fine = active(32, 32)
        self.middle = nn.Sequential(active(32, 64, stride=2), active(64, 64))
        self.coarse = nn.Sequential(active(64, 96, stride=2), Block(96, 96), active(96, 64))
        self.merge = nn.Sequential(active(64, 64), active(64, 32, 1))
        self.head = active(32, 48)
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
        maps = self.layer3(self.layer2(self.layer1(functional.max_pool2d(self.stem(crops), 3, 2, 1))))
        logits: Tensor = self.out(functional.dropout(maps.mean((2, 3)), 0.1, self.training))
        return logits


class BehaviourNet(nn.Module):
    """Only many events can teach the `larger` one. It would learn a few by heart."""

    def __init__(self, channels: int, larger: bool) -> None:
        super().__init__()
        first, second, last = (32, 48, 64) if larger else (24, 32, 48)
        self.stem = Stem(nn.Conv2d(channels, first, 2, 2, bias=False), centre=128, scale=64)
        top = Block(last, last) if larger else active(last, last)
        self.body = nn.Sequential(active(first, second, stride=2), active(second, last, stride=2), top)
        self.out = nn.Linear(last, 1)

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.out(functional.dropout(self.body(self.stem(images)).mean((2, 3)), 0.2, self.training))
        return logits
