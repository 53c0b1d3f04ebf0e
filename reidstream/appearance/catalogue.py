"""The features that exist. Reading this list needs neither OpenCV nor ONNX Runtime."""

from typing import NamedTuple

CROP_WIDTH, CROP_HEIGHT = 64, 128
EMBEDDING = "embedding"
VECTORS = "vectors"  # A researcher's own features, which no crop gives. It is not in the list below.


class Feature(NamedTuple):
    width: int | None  # None: whatever the embedder gives.
    colour: bool  # Meaningless on grey video.


# Model files refer to these names, so a feature that is computed differently needs a new name.
FEATURES = {
    EMBEDDING: Feature(None, colour=False),
    # The RBML paper's descriptor, and ours.
    "elf": Feature(2784, colour=True),
    "soft-elf": Feature(2784, colour=True),
    # The MKML paper's six, and its ablation without grey-world normalisation.
    "nrgb": Feature(288, colour=True),
    "hsv": Feature(288, colour=True),
    "rgs": Feature(288, colour=True),
    "ycbcr": Feature(288, colour=True),
    "hog": Feature(756, colour=False),
    "lbp": Feature(413, colour=False),
    "raw-nrgb": Feature(288, colour=True),
    # Ours: from a small crop, weighted toward the body, smoothed and square-rooted.
    "soft-nrgb": Feature(384, colour=True),
    "soft-hsv": Feature(384, colour=True),
    "soft-ycbcr": Feature(384, colour=True),
    "hsv-cube": Feature(768, colour=True),
    "relative-cube": Feature(600, colour=True),
    "moments": Feature(360, colour=True),
}

# Concatenations, for the MKML paper's ablations with one metric.
JOINED = {
    "colours": ("nrgb", "hsv", "rgs", "ycbcr"),
    "raw-colours": ("raw-nrgb", "hsv", "rgs", "ycbcr"),
    "textures": ("hog", "lbp"),
    "colours-and-textures": ("nrgb", "hsv", "rgs", "ycbcr", "hog", "lbp"),
}
FEATURES |= {
    name: Feature(sum(FEATURES[m].width or 0 for m in members), any(FEATURES[m].colour for m in members))
    for name, members in JOINED.items()
}
