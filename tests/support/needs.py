"""What a test needs from outside the checkout. Each call skips the test, with the reason, when it is absent."""

import importlib.util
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
    """The path of an outside program."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if path is None:
        lacking(f"{name}, which is not on the PATH")
    return path


def pytorch():
    if importlib.util.find_spec("torch") is None:
        lacking("PyTorch, which `make recipe` installs")


def lacking(what):
    """With REIDSTREAM_REQUIRE_SERVERS=1, it fails the test."""
    if os.environ.get("REIDSTREAM_REQUIRE_SERVERS") == "1":
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}", allow_module_level=True)
