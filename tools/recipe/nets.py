"""The detector and the embedder in PyTorch. Both take pictures as OpenCV holds them: rows of BGR, 0 to 255.

They are nearly all plain 3 × 3 convolutions, which int8 kernels run fastest.
"""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

CELL = 8
EMBEDDER_SIZE = (64, 128)
MID_GREY = 128


def normalised(convolution, rectified=True):
    layers = nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels, momentum=0.03))
    return layers.append(nn.ReLU(inplace=True)) if rectified else layers


def layer(inputs, outputs, stride=1, size=3, rectified=True):
    return normalised(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), rectified)


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(layer(width, width), layer(width, width, rectified=False))
        nn.init.constant_(self.body[1][1].weight, 0.2)

    def forward(self, maps):
        return functional.relu(maps + self.body(maps))


def stage(first, width, residuals):
    return nn.Sequential(first, *(Residual(width) for _ in range(residuals)))


def in_fours(pictures):
    """Four pixels of a row as one of 12 channels. It copies nothing, and int8 kernels are slow on 3 channels."""
    return pictures.reshape(pictures.shape[0], pictures.shape[1], -1, 12).permute(0, 3, 1, 2)


def stem(outputs):
    """Takes `in_fours`, and has a stride of 4 pixels both ways."""
    return normalised(nn.Conv2d(12, outputs, (6, 3), (4, 1), 1, bias=False))


class Detector(nn.Module):
    """Five numbers for each cell of 8 × 8 pixels: a logit, and r for the left, top, right and bottom.

    Each edge lies 8·r² pixels from the cell's centre. The numbers in the names are strides.
    """

    def __init__(self):
        super().__init__()
        self.to8 = nn.Sequential(stem(32), stage(layer(32, 64, 2), 64, 1))
        self.to16 = stage(layer(64, 96, 2), 96, 2)
        self.to32 = stage(layer(96, 128, 2), 128, 2)
        self.from32 = layer(128, 96, size=1)
        self.mix16 = layer(96, 96)
        self.from16 = layer(96, 64, size=1)
        self.mix8 = nn.Sequential(layer(64, 64), layer(64, 64))
        self.head = nn.Conv2d(64, 5, 1)
        with torch.no_grad():  # At first every cell says "probably nobody, or else someone upright".
            self.head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([-4.5, 1.3, 2.1, 1.3, 2.1]))

    def forward(self, pictures):
        fine = self.to8(in_fours(pictures).float() - MID_GREY)
        middle = self.to16(fine)
        coarse = self.to32(middle)
        middle = self.mix16(middle + functional.interpolate(self.from32(coarse), scale_factor=2))
        return self.head(self.mix8(fine + functional.interpolate(self.from16(middle), scale_factor=2)))


class Embedder(nn.Module):
    """256 numbers for a crop. Each crop's channels are standardised, so a camera's colour cast changes little."""

    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            layer(3, 32, 2),
            stage(layer(32, 64, 2), 64, 1),
            stage(layer(64, 128, 2), 128, 2),
            stage(layer(128, 192, 2), 192, 2),
            layer(192, 512, size=1),
        )
        self.places = nn.Parameter(torch.ones(512, 8, 4))  # How much each feature counts in each part of the crop.
        self.head = nn.Linear(2 * 512, 256)  # From the upper and the lower body.

    def maps(self, crops):
        standard = functional.instance_norm(crops.float().permute(0, 3, 1, 2), eps=1.0)
        return self.body(standard)

    def vectors(self, maps):
        return self.head(functional.avg_pool2d(maps * self.places, 4).flatten(1))

    def forward(self, crops):
        return self.vectors(self.maps(crops))


NETWORKS = {"detector": Detector, "embedder": Embedder}


def packaged(kind):
    """The packaged network as it was before rounding to int8, from which training can go on."""
    network = NETWORKS[kind]()
    network.load_state_dict(torch.load(Path(__file__).with_name("packaged") / f"{kind}.weights", "cpu"))
    return network
