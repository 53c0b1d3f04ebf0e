"""The package as users get it: in an empty environment, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.needs import ROOT, program
from tests.support.processes import events_in

MOST_WHEEL_BYTES = 25 * 10**6
INHERITED = ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name not in INHERITED and not name.startswith("GIT_D")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def uv():
    private = ROOT / ".tools/uv/bin/uv"
    return private if private.exists() else program("uv")


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, uv, tmp_path_factory):
    """Runs the command of a new environment."""
    home = tmp_path_factory.mktemp(request.param)
    package = build_wheel(uv, home) if request.param == "wheel" else f"git+{make_repository(home / 'clone').as_uri()}"
    # The locked versions are in uv's cache. A constraint installs nothing that the package does not ask for.
    run(uv, "export", "--frozen", "--no-emit-project", "--no-hashes", "-o", home / "locked.txt", cwd=ROOT)
    run(uv, "venv", "--python", sys.executable, "env", cwd=home)
    run(uv, "pip", "install", "--python", "env", "--constraint", "locked.txt", package, cwd=home)
    yield lambda *arguments: run(home / "env/bin/reidstream", *arguments, cwd=home)
    shutil.rmtree(home / "env")


def build_wheel(uv, folder):
    run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def make_repository(folder):
    """Of the checkout as it would be committed now."""
    git = program("git")
    run(git, "init", folder, cwd=folder.parent)
    run(git, "--git-dir", folder / ".git", "--work-tree", ROOT, "add", "--all", cwd=ROOT)
    author = ("-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    run(git, *author, "commit", "--no-verify", "--message", "Snapshot", cwd=folder)
    return folder


def test_the_wheel_is_small(uv, tmp_path):
    assert build_wheel(uv, tmp_path).stat().st_size < MOST_WHEEL_BYTES


def test_it_runs_the_demo(installed):
    right, matches = map(int, re.search(r"(\d+) of (\d+) matches were right", installed("demo")).groups())
    assert right > matches / 2


def test_it_runs_a_real_scene(two_views, installed):
    events = events_in(installed("run", *two_views))
    assert any(event["type"] == "match" and event["camera"] != event["last_camera"] for event in events)
