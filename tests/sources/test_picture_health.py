import av
import numpy as np
import pytest

from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.frame import Frame
from reidstream.worker.picture_health import PictureHealth
from reidstream.worker.sources.recordings import open_recording
from tests.support import videos
from tests.support.needs import shared


def noisy(pixels, seconds):
    noise = np.random.default_rng(0).normal(0, 2.5, (seconds, 96, 160, 1))
    return list((pixels + noise).clip(0, 255).astype(np.uint8))


def verdicts(pictures, blank=2, frozen=3):
    health = PictureHealth(blank, frozen)
    return [health.see(Frame(n, n, av.VideoFrame.from_ndarray(each, "bgr24"))) for n, each in enumerate(pictures)]


def flat(level):
    pixels = np.full((96, 160, 3), level)
    pixels[2:6, 2:50] = 255  # The camera's caption.
    return pixels


@pytest.mark.parametrize(("level", "fault"), [(5, "black"), (130, "covered")])
def test_a_blank_picture_is_a_fault_while_it_lasts(level, fault):
    pictures = noisy(flat(level), 4) + noisy(videos.numbered(1), 1)
    assert verdicts(pictures) == [None, None, fault, fault, None]
    assert set(verdicts(pictures, blank=0)) == {None}


def test_a_frozen_picture_is_a_fault_and_a_still_scene_is_not():
    assert verdicts([videos.numbered(1)] * 4 + [videos.numbered(2)]) == [None, None, None, "frozen", None]
    assert set(verdicts(noisy(videos.numbered(1), 10))) == {None}


@pytest.mark.parametrize("clip", ["one-by-one.mp4", "cars.mp4"])
def test_real_footage_with_long_still_spells_is_healthy(clip):
    health, due = PictureHealth(3, 3), 0
    for frame in open_recording(Camera(str(shared(f"data/clips/{clip}"))), Counts()).frames(lambda: due):
        assert health.see(frame) is None
        if (due := frame.time + 1) > 30:
            break
