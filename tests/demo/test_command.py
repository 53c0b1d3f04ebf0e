import re
import signal

import pytest

from tests.support.processes import COMMAND, Program, fetch, free_port, reidstream, wait_until


def test_the_demo_follows_its_walkers_and_keeps_a_state(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    done = reidstream("demo", "--state", tmp_path / "state", env={"TMPDIR": str(scratch)})
    assert done.returncode == 0, done.stderr
    right, matches = map(int, re.search(r"(\d+) of (\d+) matches were right", done.stdout).groups())
    verdicts = re.findall(r"(right|WRONG)$", done.stdout, re.MULTILINE)
    assert (verdicts.count("right"), len(verdicts)) == (right, matches)
    assert right >= max(13, 0.8 * matches), done.stdout
    assert not list(scratch.iterdir())
    assert "cafe" in reidstream("export", "--state", tmp_path / "state").stdout


def test_the_console_is_open_until_a_signal_which_leaves_nothing_behind(tmp_path):
    port = free_port()
    with Program([*COMMAND, "demo", "--listen", port, "--keep-open"], env={"TMPDIR": str(tmp_path)}) as demo:
        wait_until(lambda: "person 1" in "".join(demo.printed), lambda: demo.log)
        address = re.search(r"http://\S+", "".join(demo.printed))[0]
        assert address == f"http://127.0.0.1:{port}/"
        assert "<title>" in fetch(address)
        demo.signal(signal.SIGINT)
        assert demo.wait() == 0, demo.log
        assert not demo.family()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("arguments", "cause"), [(["--keep-open"], "--listen"), (["--listen", "x"], "not an address")])
def test_bad_options_are_refused_before_drawing(arguments, cause):
    done = reidstream("demo", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
