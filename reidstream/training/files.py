"""The image files in a folder or a zip file, and their pixels."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Protocol

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from reidstream.arrays import Image
from reidstream.errors import InputError

MAX_IMAGES = 1_000_000
MAX_IMAGE_BYTES = 64 * 2**20
MAX_PIXELS = 40_000_000
_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP"]


def looks_like_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _SUFFIXES


def _is_litter(part: str) -> bool:
    return (part.startswith(".") and part != ".") or part in ("__MACOSX", "@eaDir")


class Files(Protocol):
    path: Path

    def names(self) -> Iterator[str]:
        """Of the images, relative and with forward slashes."""

    def read(self, name: str) -> bytes:
        """At most one byte more than MAX_IMAGE_BYTES."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> Iterator[str]:
        def refuse(error: OSError) -> None:
            raise InputError(f"cannot read {error.filename}: {error.strerror}")

        visited = set()  # Links may form a loop.
        for folder, folders, files in os.walk(self.path, onerror=refuse, followlinks=True):
            if (real := Path(folder).resolve()) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            inside = PurePosixPath(Path(folder).relative_to(self.path).as_posix())
            yield from (str(inside / name) for name in files if looks_like_image(name) and not _is_litter(name))

    def read(self, name: str) -> bytes:
        if not (file := self.path / name).is_file():
            raise OSError("there is no such file")
        with file.open("rb") as opened:
            return opened.read(min(file.stat().st_size, MAX_IMAGE_BYTES + 1))


class Zip:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._archive = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"{path} is not a folder, a readable zip file or a CSV file: {error}") from error
        self._members = {
            str(PurePosixPath(member.filename.replace("\\", "/"))): member
            for member in self._archive.infolist()
            if not member.is_dir()
        }

    def names(self) -> Iterator[str]:
        return (name for name in self._members if looks_like_image(name) and not any(map(_is_litter, name.split("/"))))

    def read(self, name: str) -> bytes:
        with self._archive.open(self._members[name]) as member:
            return member.read(MAX_IMAGE_BYTES + 1)


def content(files: Files, name: str) -> bytes:
    try:
        data = files.read(name)
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError) as error:
        raise InputError(f"cannot read the image {files.path / name}: {error}") from error
    if len(data) > MAX_IMAGE_BYTES:
        raise InputError(f"the image {files.path / name} is larger than {MAX_IMAGE_BYTES >> 20} MiB")
    return data


def pixels(files: Files, name: str) -> Image:
    """Upright BGR, whatever the file's mode."""
    data = content(files, name)
    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it.
                image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return np.ascontiguousarray(np.asarray(image.convert("RGBA"))[..., 2::-1])
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError) as error:
        cause = "it is not an image" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"cannot read the image {files.path / name}: {cause}") from error
