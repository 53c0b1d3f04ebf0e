"""A data set: images, with who they show and through which camera."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from reidstream.arrays import Image, Ints
from reidstream.errors import InputError
from reidstream.training import layouts, table
from reidstream.training.files import MAX_IMAGES, Files, Folder, Zip, pixels
from reidstream.training.layouts import Entry, Role
from reidstream.training.samples import Labels


def _naturally(text: str | None) -> list[tuple[int, str]]:
    """A sort key that puts 9 before 10."""
    return [(len(run) if run.isdecimal() else 0, run) for run in re.split(r"(\d+)", text or "")]


class Dataset:
    """Its order depends on the labels alone, so the same images give the same splits however they are stored."""

    def __init__(self, path: Path, files: Files, layout: str, entries: Sequence[Entry], ignored: int = 0) -> None:
        self.path, self.files, self.layout, self.ignored = path, files, layout, ignored
        self.entries = sorted(
            entries, key=lambda entry: (_naturally(entry.person), _naturally(entry.camera), entry.name)
        )
        self.people = list(dict.fromkeys(entry.person for entry in self.entries))
        self.cameras = sorted({entry.camera for entry in self.entries if entry.camera}, key=_naturally)
        person, camera = ({name: index for index, name in enumerate(names)} for names in (self.people, self.cameras))
        self.labels = Labels.of(
            [person[entry.person] for entry in self.entries],
            [camera.get(entry.camera or "", 0) for entry in self.entries],
        )

    @classmethod
    def open(cls, path: str | Path, layout: str | None = None) -> Self:
        """A folder, a zip file or a CSV file. The layout is recognised unless it is given."""
        path = Path(path)
        if not (path.is_dir() or path.is_file()):
            raise InputError(f"there is no data set at {path}")
        if layout is not None and layout not in layouts.LAYOUTS:
            raise InputError(f"there is no layout {layout!r}; the layouts are {', '.join(layouts.LAYOUTS)}")
        if path.is_file() and path.suffix.lower() in table.SUFFIXES:
            entries = table.read(path)
            _check_count(path, len(entries))
            return cls(path, Folder(path.parent), "csv", entries)
        files = Folder(path) if path.is_dir() else Zip(path)
        paths = [PurePosixPath(name) for name in sorted(islice(files.names(), MAX_IMAGES + 1))]
        _check_count(path, len(paths))
        layout = layout or layouts.recognise(paths, path.resolve().name)
        if not (entries := layouts.LAYOUTS[layout](paths)):
            raise InputError(f"no image in {path} is named as the layout {layout!r} requires")
        return cls(path, files, layout, entries, len(paths) - len(entries))

    def __len__(self) -> int:
        return len(self.entries)

    def image(self, row: int) -> Image:
        return pixels(self.files, self.entries[row].name)

    @property
    def published(self) -> bool:
        """Whether it comes with its own split."""
        return self.entries[0].role is not None

    def rows_for(self, role: Role) -> Ints:
        """Every row, where there is no published split."""
        return np.flatnonzero([entry.role in (role, None) for entry in self.entries])

    def without_training(self) -> Self:
        """Less a published split's training images, which testing a finished model does not need."""
        entries = [entry for entry in self.entries if entry.role != "train"]
        return type(self)(self.path, self.files, self.layout, entries, self.ignored) if entries else self

    def summary(self) -> str:
        cameras = f"{len(self.cameras)} cameras" if len(self.cameras) > 1 else "cameras not told apart"
        layout = f"layout {self.layout}" + (f"; {self.ignored:,} other images ignored" if self.ignored else "")
        matched = len(self.labels.matched())
        people = f"{matched:,} people" + (f" and {rest:,} distractors" if (rest := len(self.people) - matched) else "")
        return f"{self.path.resolve().name}: {len(self):,} images of {people}, {cameras} ({layout})"


def _check_count(path: Path, count: int) -> None:
    if not 0 < count <= MAX_IMAGES:
        raise InputError(f"{path} has more than {MAX_IMAGES:,} images" if count else f"{path} has no images")
