"""The packaged detector and embedder in PyTorch. Both take BGR pixels from 0 to 255.

They are nearly all plain 3 × 3 convolutions, which int8 kernels run fastest. The attributes' names are the keys of
the weight files, so renaming one orphans its weights.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, stride: int = 1, size: int = 3, rectified: bool = True) -> nn.Sequential:
    layers = nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))
    return layers.append(nn.ReLU()) if rectified else layers


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(width, width), convolution(width, width, rectified=False))

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(maps + self.body(maps))


def halving(inputs: int, outputs: int, residuals: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, stride=2), *(Residual(outputs) for _ in range(residuals)))


class Detector(nn.Module):
    """Five numbers for each cell of 8 × 8 pixels: a logit, and r for the left, top, right and bottom.

    Each edge lies 8·r² pixels from the cell's centre. The numbers in the names are strides.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to8 = nn.Sequential(convolution(3, 16, 2), convolution(16, 32, 2), convolution(32, 32), halving(32, 64, 1))
        self.to16 = halving(64, 96, 2)
        self.to32 = halving(96, 160, 2)
        self.from32 = convolution(160, 96, size=1)
        self.mix16 = convolution(96, 96)
        self.from16 = convolution(96, 64, size=1)
        self.mix8 = nn.Sequential(convolution(64, 64), convolution(64, 64))
        self.head = nn.Conv2d(64, 5, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.to8(pixels)
        middle = self.to16(fine)
        coarse = self.to32(middle)
        middle = self.mix16(middle + functional.interpolate(self.from32(coarse), scale_factor=2))
        return self.head(self.mix8(fine + functional.interpolate(self.from16(middle), scale_factor=2)))


class Embedder(nn.Module):
    """256 numbers for a crop 64 wide and 128 high, from the means of its upper and lower halves."""

    def __init__(self) -> None:
        super().__init__()
        stages = halving(32, 64, 1), halving(64, 128, 2), halving(128, 192, 2)
        self.body = nn.Sequential(convolution(3, 32, 2), *stages, convolution(192, 512, size=1))
        self.head = nn.Linear(2 * 512, 256)

    def forward(self, pixels: Tensor) -> Tensor:
        maps = self.body(functional.instance_norm(pixels, eps=1.0))
        return self.head(functional.avg_pool2d(maps, 4).flatten(1))


def with_weights(network: nn.Module, file: Path) -> nn.Module:
    """Ready for inference. A missing weight is an error; extra ones, which only training used, are not."""
    with np.load(file) as weights:
        network.load_state_dict({name: torch.from_numpy(weights[name]) for name in network.state_dict()})
    return network.eval()
