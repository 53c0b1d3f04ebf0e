import sys

import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.networks import runtime
from reidstream.networks.embedder import Embedder, pack
from reidstream.settings.networks import DetectorSettings
from reidstream.worker.detector import Detector
from tests.networks import disguises
from tests.support.processes import events_in, reidstream


def test_the_daemon_runs_an_openvino_detector_and_its_telemetry_is_never_loaded(tmp_path, video):
    xml = disguises.in_openvino_format(disguises.detector(tmp_path / "own.onnx", "caffe ssd", (384, 256)))
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('the telemetry was imported')")
    config = tmp_path / "site.toml"
    config.write_text(f'[detector]\nfile = "{xml.name}"\n')
    done = reidstream("run", video, "--config", config, env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    assert sum(event["type"] == "appear" for event in events_in(done.stdout)) == 2


@pytest.fixture
def row_means(tmp_path):
    nodes = "a = Sub(x, half) y = ReduceMean<axes=[1,3], keepdims=0>(a)"
    return disguises.plain(tmp_path / "own.onnx", "(float[1,3,64,32] x) => (float[1,64] y)", nodes)


def test_an_openvino_embedder_travels_whole(row_means, picture):
    xml = disguises.in_openvino_format(row_means)
    packed = pack(xml)
    xml.with_suffix(".bin").unlink()
    np.testing.assert_allclose(Embedder(packed)(picture[0]), Embedder(pack(row_means, "bgr"))(picture[0]), atol=1e-5)
    with pytest.raises(InputError, match=r"own\.bin cannot be read"):
        pack(xml)


def test_a_damaged_openvino_network_and_a_missing_openvino_are_explained(row_means, monkeypatch):
    xml = disguises.in_openvino_format(row_means)
    xml.with_suffix(".bin").write_bytes(b"12")
    with pytest.raises(InputError, match="not a usable network"):
        pack(xml)
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(InputError, match="extra `openvino`"):
        Detector(DetectorSettings(str(xml)))


def test_a_provider_must_be_installed_and_local():
    assert runtime.check_provider("cpu") == runtime.check_provider("CPUExecutionProvider") == "CPUExecutionProvider"
    for name in ("Abacus", "Azure"):
        with pytest.raises(InputError, match=f"no provider '{name}'; it has .*CPU"):
            runtime.check_provider(name)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_cannot_start_leaves_the_work_to_the_cpu_and_stdout_to_the_events(
    picture, monkeypatch, caplog, capfd
):
    detector = Detector()
    expected = detector.detect(picture[0])
    monkeypatch.setattr(runtime, "_provider", "CUDAExecutionProvider")
    np.testing.assert_array_equal(detector.detect(picture[0]), expected)
    assert "CUDAExecutionProvider cannot start" in caplog.text
    assert not capfd.readouterr().out
