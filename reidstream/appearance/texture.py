"""Shape and texture, from luminance: the filter bank of Gray and Tao's ELF, HOG and LBP."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from reidstream.appearance.crop import NARROW
from reidstream.appearance.stripes import BINS, Stripes
from reidstream.arrays import Floats, Image, Ints

_SCHMID = [(2, 1), (4, 1), (4, 2), (6, 1), (6, 2), (6, 3), (8, 1), (8, 2), (8, 3), (10, 1), (10, 2), (10, 3), (10, 4)]
_GABOR = [(0.3, 4, 2), (0.3, 8, 2), (0.4, 4, 1), (0.4, 8, 1)]  # Aspect, wavelength and variance; each way up.
_RADIUS = 8
_RESPONSE_RANGE = 128  # The most that a filter can give. Fixed, so that equal textures fall in equal bins.

_MARGIN = 8  # Rows above and below that HOG and LBP leave out as background.
_TRIMMED = (NARROW[0], NARROW[1] - 2 * _MARGIN)
_CELL, _ORIENTATIONS = 8, 9
_RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


@cache
def _filter_spectra(shape: tuple[int, int]) -> NDArray[np.complex64]:
    y, x = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]
    radius = np.hypot(x, y)
    filters = [np.cos(np.pi * tau * radius / sigma) * np.exp(-0.5 * (radius / sigma) ** 2) for sigma, tau in _SCHMID]
    filters += [
        np.cos(2 * np.pi * along / wavelength) * np.exp(-0.5 * (along**2 + (aspect * across) ** 2) / variance)
        for along, across in ((x, y), (y, x))
        for aspect, wavelength, variance in _GABOR
    ]
    bank = np.array(filters)
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    bank /= np.abs(bank).sum(axis=(1, 2), keepdims=True)
    return np.fft.rfft2(bank, shape).astype(np.complex64)


def filter_bins(luminance: Image) -> Image:
    """The bin of each pixel's response to 13 Schmid and 8 Gabor filters, as 21 channels."""
    padded = np.pad(luminance, _RADIUS, "symmetric").astype(np.float32)
    responses = np.fft.irfft2(np.fft.rfft2(padded) * _filter_spectra(padded.shape), padded.shape)
    # The middle of a bin lies at zero, so rounding error cannot split a flat area between two.
    bins = responses[:, 2 * _RADIUS :, 2 * _RADIUS :] * (BINS / 2 / _RESPONSE_RANGE) + (BINS + 1) / 2
    return np.asarray(bins.clip(0, BINS - 1), np.uint8).transpose(1, 2, 0)


def hog(luminance: Image) -> Floats:
    """Unsigned gradient orientations in cells of 8 × 8 pixels, each normalised by the energy of the cells around it."""
    pixels = luminance[_MARGIN:-_MARGIN]
    across, down = (cv2.Sobel(pixels, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    strength, position = np.hypot(across, down), np.arctan2(down, across) % np.pi * (_ORIENTATIONS / np.pi)
    lower = position.astype(int)
    rows, columns = np.indices(pixels.shape) // _CELL
    shape = (pixels.shape[0] // _CELL, pixels.shape[1] // _CELL, _ORIENTATIONS)
    first = (rows * shape[1] + columns) * _ORIENTATIONS
    labels = np.stack([first + lower % _ORIENTATIONS, first + (lower + 1) % _ORIENTATIONS])
    votes = strength * np.stack([lower + 1 - position, position - lower])
    cells = np.bincount(labels.ravel(), votes.ravel(), np.prod(shape)).reshape(shape)
    energy = cv2.blur(np.square(cells).sum(axis=2), (3, 3))
    return np.asarray(cells / np.sqrt(energy + 1)[..., None] / energy.size, np.float32)


@cache
def _patterns() -> tuple[Ints, Stripes]:
    """A label for each of the 58 patterns with at most two changes round the ring, and one for all the rest."""
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.cumsum(uniform) * uniform, Stripes(_TRIMMED, 7, bins=59)


def lbp(luminance: Image) -> Floats:
    """Uniform local binary patterns in seven stripes."""
    pixels = luminance[_MARGIN:-_MARGIN]
    padded = np.pad(pixels, 1, "edge")
    height, width = pixels.shape
    codes = sum((padded[y : y + height, x : x + width] >= pixels) << bit for bit, (y, x) in enumerate(_RING))
    labels, count = _patterns()
    return count(labels[codes])
