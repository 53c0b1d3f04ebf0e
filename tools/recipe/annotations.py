"""Reads the masks and boxes that some public sets come with."""

import io
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from tools.recipe.packs import DOUBTFUL, SURE, decoded

MOT_PEOPLE = (1, 7)  # Walking, and still.
MOT_LIKE_PEOPLE = (2, 8, 12, 13)  # On a vehicle, a dummy or poster, a reflection, a crowd.
LEAST_VISIBLE = 0.15


def cutouts(picture, mask_file):
    """Each whole person, with an alpha channel. A PNG numbers its people; a MATLAB file, one person's garments."""
    if mask_file.startswith(b"MATLAB"):
        mask = loadmat(io.BytesIO(mask_file))["groundtruth"] > 0
    else:
        mask = decoded(mask_file, cv2.IMREAD_UNCHANGED)
    for person in np.unique(mask[mask > 0]):
        alpha = cv2.morphologyEx((mask == person).astype(np.uint8) * 255, cv2.MORPH_CLOSE, np.ones((5, 5)))
        left, top, width, height = cv2.boundingRect(alpha)
        whole = cv2.connectedComponents(alpha)[0] == 2 and cv2.countNonZero(alpha) > 0.38 * width * height
        if whole and 1.9 * width < height < 5 * width:
            alpha = cv2.GaussianBlur(cv2.erode(alpha, None), (0, 0), height / 300)
            yield np.dstack([picture, alpha])[top : top + height, left : left + width]


def boxes(path, picture, text):
    """From MOTChallenge's or YOLO's format: corners from 0 to 1, and the trust. The tallest come first."""
    if b"," in text:
        rows = _table(text)
        rows = rows[(rows[:, 0] == int(Path(path).stem)) & np.isin(rows[:, 7], MOT_PEOPLE + MOT_LIKE_PEOPLE)]
        starts, sizes = rows[:, 2:4] / picture.shape[1::-1], rows[:, 4:6] / picture.shape[1::-1]
        trust = np.where(np.isin(rows[:, 7], MOT_PEOPLE) & (rows[:, 8] > LEAST_VISIBLE), SURE, DOUBTFUL)
    else:
        _, centres, sizes = np.hsplit(np.array(text.split(), float).reshape(-1, 5), [1, 3])
        starts, trust = centres - sizes / 2, np.full(len(sizes), SURE)
    return np.column_stack([starts.clip(0, 1), (starts + sizes).clip(0, 1), trust])[np.argsort(-sizes[:, 1])]


@cache
def _table(text):
    return np.loadtxt(io.BytesIO(text), delimiter=",")
