"""Writing a file so that a failure leaves the old one whole."""

import os
from pathlib import Path

from reidstream.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
