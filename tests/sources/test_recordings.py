import math
import os

import av
import cv2
import numpy as np
import pytest

from reidstream.errors import InputError
from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.pipeline import STEP_SECONDS
from reidstream.worker.sources.decoding import Decoder
from reidstream.worker.sources.recordings import open_recording
from tests.support import videos

B_FRAMES = {"bf": "3", "b_strategy": "0", "g": "50"}


def recording(path, counts=None, **settings):
    return open_recording(Camera(str(path), **settings), counts or Counts())


def read(frame):
    return frame.number, videos.number_in(frame.scaled(*frame.size)), round(frame.time * 25, 3) + 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", B_FRAMES),
        ("100%d: a.mkv", {"codec": "libx265"}),
        ("a.ts", B_FRAMES),
        ("a.avi", {"codec": "mjpeg"}),
        ("a.mjpeg", {"codec": "mjpeg"}),
        ("a.h264", {}),
        ("a.mpg", {"codec": "mpeg1video", "bf": "2"}),
    ],
)
def test_every_frame_has_its_number_and_time(tmp_path, name, options):
    path = videos.drawn(tmp_path / f"video.{name.rpartition('.')[2]}", **options).rename(tmp_path / name)
    film = recording(path)
    assert list(map(read, film.frames())) == [(n, n, n) for n in range(1, 51)]
    assert (film.cut_short, film.reached) == (None, pytest.approx(49 / 25))


@pytest.mark.parametrize(
    ("name", "options", "most_decoded"),
    [
        ("a.mp4", B_FRAMES, 0.7),
        ("a.mkv", {**B_FRAMES, "bf": "2", "b-pyramid": "none"}, 0.6),
        ("a.mp4", {"codec": "libx265", "bf": "3", "g": "50"}, 0.8),
        ("a.avi", {"codec": "mjpeg"}, 0.3),
        ("a.ts", B_FRAMES, 1),
    ],
)
def test_skipping_saves_decoding_and_changes_no_look(tmp_path, monkeypatch, name, options, most_decoded):
    path = videos.drawn(tmp_path / name, 200, **options)
    decoded, decode = [], Decoder.decode

    def counting(*arguments, **options):
        decoded.extend(pictures := decode(*arguments, **options))
        return pictures

    def looks(skip):
        seen, next_look = [], -math.inf
        for frame in recording(path).frames(lambda: next_look if skip else -math.inf):  # noqa: B023
            if frame.time >= next_look:
                seen.append(read(frame))
                next_look = frame.time + STEP_SECONDS * (1, 1, 2, 1, 1.3)[len(seen) % 5]
        return seen

    whole = looks(skip=False)
    monkeypatch.setattr(Decoder, "decode", counting)
    assert looks(skip=True) == whole
    assert len(decoded) <= 200 * most_decoded


def test_a_true_gap_is_kept_and_a_wild_timestamp_is_not(tmp_path):
    path = videos.drawn(tmp_path / "a.mkv", 6, stamps=[0, 1, 251, 252, 900_000, 900_001])
    assert [time for _, _, time in map(read, recording(path).frames())] == [1, 2, 252, 253, 254, 255]


def test_joined_files_go_on_in_time_at_another_size(tmp_path):
    parts = [videos.drawn(tmp_path / "part.ts", 20, size).read_bytes() for size in ((160, 96), (320, 192))]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames = list(recording(path).frames())
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25)
    assert [frame.size for frame in frames] == [(160, 96)] * 20 + [(320, 192)] * 20


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_video_stands_upright(tmp_path, degrees):
    lying = np.ascontiguousarray(np.rot90(videos.numbered(5), -degrees // 90))
    frame = recording(videos.encode(tmp_path / "a.mp4", [lying], rotation=degrees)).probe()
    assert (frame.size, read(frame)) == ((160, 96), (1, 5, 1))


def test_a_bad_packet_is_counted_and_later_frames_keep_their_numbers(tmp_path):
    path = videos.drawn(tmp_path / "a.mp4")
    with av.open(path) as file:
        start = [packet.pos for packet in file.demux(video=0)][10]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 4)
    counts = Counts()
    assert list(map(read, recording(path, counts).frames()))[-38:] == [(n, n, n) for n in range(13, 51)]
    assert counts.bad_packets == 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path, name):
    path = videos.drawn(tmp_path / name, 200)
    os.truncate(path, path.stat().st_size // 2)
    film = recording(path)
    assert 50 < len(list(film.frames())) < 150
    assert film.cut_short == "it should last 8.0 s"


def test_a_folder_plays_in_the_order_of_its_numbers(tmp_path):
    for number in (1, 2, 10):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), videos.numbered(number))
    for junk in ("frame3.jpg", "._frame1.png", "notes.txt"):
        (tmp_path / junk).write_text("no picture")
    counts = Counts()
    assert list(map(read, recording(tmp_path, counts, fps=5).frames())) == [(1, 1, 1), (2, 2, 6), (4, 10, 16)]
    assert counts.bad_packets == 1


def test_the_last_frame_comes_even_when_no_look_is_due(tmp_path):
    for number in (1, 2, 3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), videos.numbered(number))
    for source in (tmp_path, videos.drawn(tmp_path / "a.mp4", 3)):
        assert list(map(read, recording(source, fps=25).frames(lambda: 60))) == [(3, 3, 3)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"no video\n" * 100, "is not a video"),
        ("a.txt", b"no video\n" * 1000, "is not a video"),
        ("a.png", cv2.imencode(".png", videos.numbered(1))[1].tobytes(), "is not a video"),
        ("a.mp4", b"\0\0\0\x10ftypisom\0\0\0\0\0\1\0\0mdat" + bytes(100), "is truncated or damaged"),
        ("a.toml", b"[[cameras]]", "--config"),
    ],
    ids=range(6),
)
def test_what_is_no_video_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        recording(tmp_path / name).probe()


def test_a_frame_beyond_the_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="larger than 8192 pixels"):
        recording(videos.drawn(tmp_path / "a.mp4", 1, (8208, 32))).probe()


def test_decoding_goes_on_without_the_hardware_that_was_asked_for(nobody):
    assert read(recording(nobody, decoder="cuda").probe()) == (1, 1, 1)
