import fcntl
import os
from datetime import UTC, datetime

import pytest

from tests.support.needs import shared
from tests.support.processes import reidstream


@pytest.fixture(scope="session")
def pets_state(tmp_path_factory):
    """The state that pets leaves, as of a moment ago. Parallel test processes share one, so change only a copy."""
    videos = sorted(shared("data/scenes/pets").glob("*.mp4"))
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base
    with (folder / "pets.toml").open("a") as settings:
        fcntl.flock(settings, fcntl.LOCK_EX)
        if not (folder / "pets-state").exists():
            print(f"start = {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}", file=settings, flush=True)
            run = reidstream("run", *videos, "--config", settings.name, "--state", folder / "pets-state")
            assert run.returncode == 0, run.stderr
    return folder / "pets-state"
