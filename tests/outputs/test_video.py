import signal

import av
import cv2
import numpy as np
import pytest

from reidstream import settings
from reidstream.demo.concourse import ENTRANCE, HALL
from reidstream.demo.film import film
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, stroll
from reidstream.errors import InputError
from reidstream.outputs.video import AnnotatedVideos, colour_of
from tests.support import videos
from tests.support.processes import free_port, reidstream, wait_until


@pytest.fixture(autouse=True)
def own_signal_handlers():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def read(path):
    with av.open(path) as file:
        return [(frame.time, frame.to_ndarray(format="bgr24").astype(int)) for frame in file.decode(video=0)]


def prepared(folder, source):
    return AnnotatedVideos(folder, settings.load(None, [str(source)]).cameras, exact=True)


def annotate(source, rows=""):
    source.with_suffix(".txt").write_text(rows)
    assert prepared(source.parent / "out", source).write(source.parent) == 0
    return read(source.parent / "out" / f"{source.stem}.mp4")


def has_colour(pixels, person):
    """Whether some pixel has the person's colour, give or take what compression does to a thin line."""
    return np.abs(pixels - colour_of(person)).max(axis=-1).min() < 45


def test_a_run_draws_each_final_id_on_its_frames_and_changes_no_event(tmp_path):
    first, second = outfits(2)
    walkers = stroll(first, 0, (4, 2.5), (8, 3)), stroll(second, 0, (8, 5.5), (5, 5.5), speed=1)
    film(Scene((ENTRANCE, HALL), walkers, seconds=2.6), tmp_path)
    sources = f"../<script>={tmp_path / 'entrance.mp4'}", f"a/#={tmp_path / 'hall.mp4'}"
    without = reidstream("run", *sources, "--mot", tmp_path / "mot")
    done = reidstream("run", *sources, "--video", tmp_path / "out")
    assert (done.returncode, done.stdout) == (0, without.stdout), done.stderr
    written = sorted((tmp_path / "out").iterdir())
    assert [path.name for path in written] == ["..%2F%3Cscript%3E.mp4", "a%2F#.mp4"]
    for path in written:
        frames = read(path)
        rows = np.loadtxt(tmp_path / "mot" / f"{path.stem}.txt", int, delimiter=",")[:, :6]
        assert len(frames) == 39 < len(rows)
        for frame, person, left, top, _, _ in rows:
            assert has_colour(frames[frame - 1][1][top - 16 : top, left : left + 14], person)


def test_boxes_lie_on_their_own_frames_at_the_sources_times(tmp_path):
    stamps = [0, 1, 2, 10, 11, 40]
    source = videos.drawn(tmp_path / "gaps.mp4", 6, stamps=stamps)
    frames = annotate(source, "2,7,60,60,30,30,1,-1,-1,-1\n5,8,-20,-9,900,900,1,-1,-1,-1\n")
    assert [time for time, _ in frames] == pytest.approx([stamp / 25 for stamp in stamps])
    assert [has_colour(image, 7) for _, image in frames] == [False, True, False, False, False, False]
    assert [has_colour(image, 8) for _, image in frames] == [False, False, False, False, True, False]


def test_a_phones_video_stands_upright(tmp_path):
    assert annotate(videos.drawn(tmp_path / "phone.mp4", 2, rotation=90))[0][1].shape == (160, 96, 3)


def test_a_folder_of_frames_with_odd_and_changing_sizes(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number, shape in enumerate([(75, 101, 3), (200, 300, 3)]):
        cv2.imwrite(str(folder / f"{number}.png"), np.full(shape, (40, 90, 200), np.uint8))
    frames = annotate(folder)
    assert [image.shape for _, image in frames] == [(76, 102, 3)] * 2
    assert max(np.abs(image - (40, 90, 200)).max() for _, image in frames) < 6


def test_it_replaces_only_its_own_videos_and_never_a_source(tmp_path):
    source = videos.drawn(tmp_path / "door.mp4", 3)
    assert len(annotate(source)) == len(annotate(source)) == 3
    other = videos.drawn(tmp_path / "door.mkv", 3)
    for folder, given in (tmp_path, source), (tmp_path, other), (tmp_path / "out", tmp_path / "out/door.mp4"):
        with pytest.raises(InputError, match=r"would overwrite .*door\.mp4"):
            prepared(folder, given)
    with pytest.raises(InputError, match="cannot write videos to"):
        prepared(source, other)


def test_streams_are_refused_before_anything_starts(tmp_path):
    done = reidstream("run", f"rtsp://127.0.0.1:{free_port()}/door", "--video", tmp_path / "out")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--video needs recordings" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_signal_while_drawing_leaves_no_half_written_file(tmp_path, daemon):
    (folder := tmp_path / "frames").mkdir()
    (first := folder / "0.ppm").write_bytes(b"P6 640 480 255\n" + bytes(range(256)) * 3600)
    for number in range(1, 4000):
        (folder / f"{number}.ppm").hardlink_to(first)
    config = tmp_path / "site.toml"
    config.write_text('[[cameras]]\nsource = "frames"\nfps = 1000\n')
    run = daemon("run", "--config", config, "--video", tmp_path / "out")
    wait_until(lambda: list(tmp_path.glob("out/.*.part")), lambda: run.log)
    assert run.stop() == 1
    assert "stopped before" in run.log
    assert not list((tmp_path / "out").iterdir())
