"""What cheap cameras do to a picture. Batches are N×H×W×3, from 0 to 255."""

from functools import cache
from math import pi

import torch
from torch.nn import functional

from tools.recipe.tensors import constant, factor, sometimes, uniform

BLOCK = 8


def each(pictures):
    """The shape of something that has one value for each picture."""
    return len(pictures), 1, 1, 1


def recoloured(pictures, strength, grey_chance):
    """Saturation, gamma, exposure, a colour cast and haze."""
    one = each(pictures)
    saturation = factor(0.5, 1.5, *one) ** strength * ~sometimes(grey_chance, *one)
    pictures = pictures.mean(3, keepdim=True).lerp(pictures, saturation).clamp_(1, 255)
    gamma = factor(0.65, 1.7, *one) ** strength
    cast = factor(0.68, 1.45, len(pictures), 1, 1, 3) ** (sometimes(0.4, *one) & (saturation > 0))
    gain = (factor(0.5, 1.35, *one) * cast) ** strength * 255 ** (1 - gamma)
    return torch.addcmul(uniform(-15, 30, *one) * strength, pictures.pow_(gamma), gain).clamp_(0, 255)


def redyed(pictures):
    """Other hues, at the same brightness or darker, as coats often are."""
    count = len(pictures)
    hues = pictures.take_along_dim(torch.rand(count, 1, 1, 3).argsort(3), 3)
    grey = pictures.mean(3, keepdim=True)
    hues = grey + (hues - grey) * uniform(-1.2, 1.6, *each(pictures)) + uniform(-12, 12, count, 1, 1, 3)
    return (hues * factor(0.4, 1.2, *each(pictures))).clamp_(0, 255)


def below(pictures, share):
    """A soft mask of the rows below this share of each picture's height."""
    return ((torch.linspace(0, 1, pictures.shape[1])[:, None, None] - share) * 60).sigmoid()


def degraded(pictures, scales):
    """Fewer pixels, noise and compression. The batch is shared among the scales, which must leave whole blocks."""
    size, parts = pictures.shape[1:3], []
    for part, scale in zip(pictures.permute(0, 3, 1, 2).chunk(len(scales)), scales, strict=False):
        if scale != 1:
            part = functional.interpolate(part, [round(side * scale) for side in size], mode="bilinear", antialias=True)
        noise = uniform(0, 2.6, *each(part)) ** 2 * sometimes(0.35, *each(part))
        part = _compressed(torch.addcmul(part, torch.randn_like(part[:, :1]), noise))
        parts.append(part if scale == 1 else functional.interpolate(part, size, mode="bilinear"))
    return torch.cat([part.permute(0, 2, 3, 1) for part in parts]).clamp_(0, 255)


def _compressed(pictures):
    """Rounds each block's cosine transform as a codec does: more coarsely for fine detail and for colour."""
    count, _, height, width = pictures.shape
    grid = count, 3, height // BLOCK, BLOCK, width // BLOCK, BLOCK
    blocks = pictures.reshape(grid).permute(0, 2, 4, 1, 3, 5).reshape(count, -1, 3 * BLOCK**2)
    basis, coarseness = _transform()
    step = coarseness * factor(0.5, 14, count, 1, 1)
    rounded = ((blocks @ basis.T).div_(step).round_().mul_(step)) @ basis
    return rounded.view(count, grid[2], grid[4], 3, BLOCK, BLOCK).permute(0, 3, 1, 4, 2, 5).reshape(pictures.shape)


@cache
def _transform():
    """Over a block's 3 × 8 × 8 numbers. A cosine transform of the channels parts brightness from colour."""

    def cosines(length):
        waves = (torch.arange(length)[:, None] * (torch.arange(length) + 0.5) * pi / length).cos()
        return functional.normalize(waves)

    detail = 2 + 0.6 * (torch.arange(BLOCK)[:, None] + torch.arange(BLOCK))
    coarseness = torch.stack([detail, *[detail * (1 + 0.25 * (detail - 2))] * 2]) * constant(1, 0.8, 0.8)[:, None, None]
    return cosines(3).kron(cosines(BLOCK).kron(cosines(BLOCK))), coarseness.flatten()
