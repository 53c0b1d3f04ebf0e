"""Colour spaces. Each takes BGR and gives three channels that fill 0 to 255."""

import cv2
import numpy as np

from reidstream.arrays import Floats, Image

_SUM = np.ones((3, 3))
_MID_GREY = 100  # Low enough that little is clipped.
_STRONG_CHROMA = np.array([[1, 0, 0, 0], [0, 3, 0, -256], [0, 0, 3, -256]], float)
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 12)  # The offset calms the noise of dark pixels.
# Brightness, red against the rest and blue against green, each stretched so that clothes span the range.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [-0.5, -0.5, 1], [1, -1, 0]]) * [[100], [260], [300]]


def _bytes(values: Floats) -> Image:
    return np.asarray(values.clip(0, 255), np.uint8)


def _shares(image: Image, offset: float) -> Floats:
    lifted = image + np.float32(offset)
    return np.asarray(lifted / cv2.transform(lifted, _SUM))


def grey_world(image: Image) -> Image:
    """Each channel divided by its mean, which cancels the colour of the light."""
    return np.asarray(cv2.transform(image, np.diag(_MID_GREY / (np.array(cv2.mean(image)[:3]) + 1))))


def nrgb(image: Image) -> Image:
    """Each channel's share of the pixel's sum."""
    return _bytes(_shares(image, 0.01) * 256)


def strong_nrgb(image: Image) -> Image:
    """Shares from a sixth to a half, where nearly all clothes lie."""
    return _bytes(_shares(image, 4) * 768 - 128)


def rgs(image: Image) -> Image:
    """Intensity, and the shares of green and red."""
    channels = nrgb(image)
    channels[..., 0] = cv2.transform(image, _SUM[:1] / 3)
    return channels


def hsv(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL))


def ycbcr(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))


def strong_ycbcr(image: Image) -> Image:
    """Three times the chroma."""
    return np.asarray(cv2.transform(ycbcr(image), _STRONG_CHROMA))


def relative(image: Image) -> Image:
    """Log-opponent colour less the crop's mean, which exposure and a colour cast hardly change."""
    logarithms = cv2.LUT(image, _LOGARITHM)
    offsets = 128 - _OPPONENTS @ cv2.mean(logarithms)[:3]
    return _bytes(np.asarray(cv2.transform(logarithms, np.column_stack([_OPPONENTS, offsets]))))
