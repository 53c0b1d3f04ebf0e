"""What a test needs from outside the checkout. Each call skips the test, with the reason, when it is absent."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def shared(name):
    """A file or folder of ../shared, such as "data/scenes/pets"."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs {path}, which is not part of the project")
    return path


def program(name):
    """The path of an outside program. With REIDSTREAM_REQUIRE_SERVERS=1, its absence fails the test."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if path is None:
        required = os.environ.get("REIDSTREAM_REQUIRE_SERVERS") == "1"
        (pytest.fail if required else pytest.skip)(f"needs {name}, which is not on the PATH")
    return path
