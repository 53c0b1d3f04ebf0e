"""The work folder's pictures: a zip file of WebP for each source, and beside it the boxes of their people."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

MOST_BOXES = 64
# A box is left, top, right, bottom and one of these. A doubtful one is taught neither as a person nor as background.
ABSENT, DOUBTFUL, SURE = 0, 1, 2
ABOUT = "about.json"


@dataclass(frozen=True)
class Pack:
    path: Path
    kind: str  # "photos", "drawings", "crops" of one person, or "cutouts", which are crops with an alpha channel.
    weight: float  # How much more often than usual its people are shown.

    @property
    def boxes_path(self):
        return self.path.with_suffix(".npy")

    def files(self):
        with zipfile.ZipFile(self.path) as archive:
            return [archive.read(name) for name in archive.namelist() if name != ABOUT]

    def write(self, files):
        with zipfile.ZipFile(partial := self.path.with_suffix(".partial"), "w") as archive:
            archive.writestr(ABOUT, json.dumps({"kind": self.kind, "weight": self.weight}))
            for number, file in enumerate(files):
                archive.writestr(f"{number}.webp", file)
        partial.replace(self.path)

    def write_boxes(self, each_pictures):
        table = np.zeros((len(each_pictures), MOST_BOXES, 5), np.float16)
        for row, boxes in zip(table, each_pictures, strict=True):
            row[: len(boxes)] = np.reshape(boxes, (-1, 5))[:MOST_BOXES]
        with (partial := self.path.with_suffix(".partial-boxes")).open("wb") as file:
            np.save(file, table)
        partial.replace(self.boxes_path)


def find_packs(work, *kinds):
    packs = []
    for path in sorted((work / "pictures").glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            packs.append(Pack(path, **json.loads(archive.read(ABOUT))))
    return [pack for pack in packs if pack.kind in kinds]


def encoded(picture):
    return cv2.imencode(".webp", picture, [cv2.IMWRITE_WEBP_QUALITY, 72])[1].tobytes()


def decoded(file, flags=cv2.IMREAD_COLOR):
    return cv2.imdecode(np.frombuffer(file, np.uint8), flags)
