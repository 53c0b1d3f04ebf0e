import json
import os
from contextlib import ExitStack

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Before numpy loads. Its threads spin on a busy machine.

import pytest

from tests.support import videos
from tests.support.processes import Daemon
from tests.support.rtsp import RtspServer


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def daemon(cleanup):
    """Starts the command in the background: `daemon("run", url)`. What is left is killed after the test."""
    return lambda *arguments, **options: cleanup.enter_context(Daemon(*arguments, **options))


@pytest.fixture
def config(tmp_path):
    """Writes the test's settings file, and returns its path: `config(top_level_text, door={"source": url})`."""

    def write(text="", **cameras):
        for name, keys in cameras.items():
            lines = (f"{key} = {json.dumps(value, default=str)}\n" for key, value in {"name": name, **keys}.items())
            text += "\n[[cameras]]\n" + "".join(lines)
        (path := tmp_path / "site.toml").write_text(text)
        return path

    return write


@pytest.fixture
def rtsp(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def two_views(tmp_path_factory):
    """c0.mp4 and c1.mp4: ten seconds of the same few people."""
    folder = tmp_path_factory.mktemp("two-views")
    return [videos.cut(f"terrace/{camera}", folder, 24, 10) for camera in ("c0", "c1")]


@pytest.fixture(scope="session")
def one_person(tmp_path_factory):
    """c0.mp4: six seconds of someone alone."""
    return videos.cut("terrace/c0", tmp_path_factory.mktemp("one-person"), 8, 6)


@pytest.fixture(scope="session")
def nobody(tmp_path_factory):
    """nobody.mp4: two seconds of an empty scene, with a keyframe every half second."""
    return videos.drawn(tmp_path_factory.mktemp("empty-scene") / "nobody.mp4")
