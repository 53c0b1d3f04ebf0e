"""Shrinks each source's pictures into a pack. A pack that exists is kept."""

import io
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from tools.recipe import annotations, drawings
from tools.recipe.packs import Pack, decoded, encoded

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
CHUNK = 256


class Folder:
    def __init__(self, path):
        self._path = path
        self.paths = sorted(str(file.relative_to(path)) for file in path.rglob("*") if file.is_file())

    def read(self, paths):
        return [(self._path / path).read_bytes() for path in paths]


class Commit:
    def __init__(self, source, work):
        self._clone, self._commit = work / "clones" / source.repository.replace("/", "+"), source.commit
        if not self._clone.exists():
            subprocess.run(["git", "init", "--quiet", "--bare", self._clone], check=True)
        if self._git("cat-file", "--batch-check", given=source.commit).endswith(b"missing\n"):
            self._git("fetch", "--depth=1", f"https://github.com/{source.repository}", source.commit)
        self.paths = self._git("ls-tree", "-rz", "--name-only", source.commit).decode().split("\0")

    def read(self, paths):
        requests = "".join(f"{self._commit}:{path}\n" for path in paths)
        answers, files = io.BytesIO(self._git("cat-file", "--batch=%(objectsize)", given=requests)), []
        while size := answers.readline():
            files.append(answers.read(int(size) + 1)[:-1])
        return files

    def _git(self, *arguments, given=""):
        command = ["git", "--git-dir", self._clone, *arguments]
        return subprocess.run(command, input=given.encode(), stdout=subprocess.PIPE, check=True).stdout


def gather(work, source, folder=None):
    pack = _pack(work, source.name, source.kind, source.weight)
    if pack.path.exists():
        return
    store = Folder(folder) if folder else Commit(source, work)
    paths, present = _chosen(store.paths, source), set(store.paths)
    companions = {path: re.sub(*source.companion, path) for path in paths} if source.companion else {}
    paths = [path for path in paths if companions.get(path, path) in present]
    if not paths:
        raise SystemExit(f"{source.name} has no pictures")
    files, boxes = [], []
    for start in range(0, len(paths), CHUNK):
        some = paths[start : start + CHUNK]
        beside = store.read([companions[path] for path in some]) if companions else [None] * len(some)
        with ThreadPoolExecutor() as pool:
            for made, found in pool.map(lambda *one: _prepared(source, *one), some, store.read(some), beside):
                files += made
                boxes += found
    if boxes:
        pack.write_boxes(boxes)
    pack.write(files)
    print(f"{source.name}: {len(files)} {source.kind}, {pack.path.stat().st_size / 1e6:.0f} MB", flush=True)


def draw(work, count):
    pack = _pack(work, "drawings", "drawings", 1)
    if not pack.path.exists():
        pictures, boxes = zip(*map(drawings.drawing, range(count)), strict=True)
        pack.write_boxes(boxes)
        pack.write(map(encoded, pictures))


def _pack(work, name, kind, weight):
    (work / "pictures").mkdir(parents=True, exist_ok=True)
    return Pack(work / "pictures" / f"{name}.zip", kind, weight)


def _chosen(paths, source):
    pictures = [path for path in paths if re.fullmatch(source.paths, path) and path.lower().endswith(SUFFIXES)]
    # Roboflow names its altered copies of a picture NAME.rf.HASH.
    originals = {Path(path).name.split(".rf.")[0] if ".rf." in path else path: path for path in pictures}
    return list(originals.values())[:: source.every]


def _prepared(source, path, file, companion):
    """The files that a picture gives, and their boxes if those are known."""
    if not file or (picture := decoded(file)) is None:
        raise SystemExit(f"{source.name}: {path} is not a picture")
    if source.kind == "cutouts":
        return [encoded(_shrunk(cutout, source)) for cutout in annotations.cutouts(picture, companion)], []
    small = _shrunk(picture, source)
    if companion is None:
        return [encoded(small)], []
    return [encoded(small)], [annotations.boxes(path, picture, companion) * (*small.shape[1::-1] * 2, 1)]


def _shrunk(picture, source):
    size = np.multiply(picture.shape[1::-1], (source.widen, 1))
    size = np.rint(size * min(1, source.side / size.max())).clip(1).astype(int)
    return cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA)
