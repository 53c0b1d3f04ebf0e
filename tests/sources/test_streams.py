import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import cv2
import pytest

from reidstream.settings.cameras import Camera
from reidstream.wire.messages import Counts
from reidstream.worker.sources import streams
from tests.support import videos
from tests.support.processes import free_port, wait_until
from tests.support.rtsp import RtspServer
from tests.support.tls import certify

LOGIN = ("first.last", 'p@ss/w?rd#%41+ é\\"')


@pytest.fixture
def watch(cleanup):
    def watch(source, counts=None, **settings):
        camera = Camera(source, **settings)
        stream = streams.Stream(camera, camera.locate(), counts or Counts())
        cleanup.callback(stream.close)
        return stream

    return watch


@pytest.fixture
def http_camera(cleanup):
    """Serves `parts(connection)`, a generator of JPEGs, as MJPEG."""

    def serve(parts):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                self.send_response(302 if self.path == "/moved" else 200)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                for jpeg in parts(len(server.asked)):
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                    time.sleep(0.02)

        server = cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.handle_error = lambda *_: None  # Readers hang up.
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        cleanup.callback(server.shutdown)
        return server

    return serve


def jpeg(number, *size):
    return cv2.imencode(".jpg", videos.numbered(number, *size))[1].tobytes()


def picture(stream):
    return wait_until(lambda: stream.next(0), lambda: f"a picture, with {stream.trouble}")


def trouble(stream):
    return wait_until(lambda: not stream.next(0) and stream.trouble)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_each_codec_gives_pictures_stamped_on_arrival(rtsp, watch, tmp_path, codec):
    began = time.monotonic()
    encoding = ("-c:v", "mjpeg", "-huffman", "0", "-force_duplicated_matrix", "1") if codec == "mjpeg" else ()
    stream = watch(rtsp.play("a", videos.drawn(tmp_path / "a.mkv", codec=codec), *encoding))
    frames = [picture(stream) for _ in range(5)]
    assert {frame.size for frame in frames} == {(160, 96)}
    assert all(began < a.time <= b.time < time.monotonic() and a.number < b.number for a, b in pairwise(frames))
    assert len({videos.number_in(frame.scaled(160, 96)) for frame in frames}) > 1


def test_a_password_may_hold_any_character(tmp_path, watch, nobody):
    with RtspServer(tmp_path, LOGIN) as server:
        url = server.play("a", nobody)
        assert picture(watch(url, user=LOGIN[0], password=LOGIN[1]))
        assert trouble(watch(url, user=LOGIN[0], password="wrong")).fault == "login refused"


def test_a_refused_transport_is_explained_and_udp_works(tmp_path, rtsp, watch, nobody):
    assert 'set transport = "tcp"' in trouble(watch(rtsp.play("a", nobody), transport="udp")).advice
    with RtspServer(tmp_path, rtspTransports=["tcp", "udp"]) as server:
        assert picture(watch(server.play("a", nobody), transport="udp"))
        assert "with UDP" in server.log


def test_a_certificate_is_checked_unless_the_settings_say_not_to(tmp_path, watch, nobody):
    (certificate, key), port = map(str, certify(tmp_path)), free_port()
    tls = {"rtspsAddress": f"127.0.0.1:{port}", "rtspServerKey": key, "rtspServerCert": certificate}
    with RtspServer(tmp_path, rtspEncryption="optional", **tls) as server:
        server.play("a", nobody)
        url = f"rtsps://127.0.0.1:{port}/a"
        assert "`ca_file`" in trouble(watch(url)).advice
        assert picture(watch(url, ca_file=certificate))
        assert picture(watch(url, verify=False))


def test_each_kind_of_absence_is_told_apart(rtsp, watch):
    assert trouble(watch(rtsp.url("wrong"))).fault == "not found"
    assert "connection was refused" in trouble(watch(f"rtsp://127.0.0.1:{free_port()}/a")).advice
    assert "plugged in" in trouble(watch("/dev/v4l/by-id/no-such-camera")).advice
    with socket.create_server(("127.0.0.1", 0)) as full:
        silent = watch(f"rtsp://127.0.0.1:{full.getsockname()[1]}/a", timeout_seconds=1)
        assert "limit of viewers" in trouble(silent).advice


def test_a_bad_packet_is_skipped_and_the_size_may_change(http_camera, watch):
    parts = [jpeg(1)] * 40 + [b"junk" * 50, jpeg(2, 320, 192)] * 1000
    counts = Counts()
    stream = watch(http_camera(lambda _: parts).url, counts)
    wait_until(lambda: picture(stream).size == (320, 192) and counts.bad_packets)
    assert counts.reconnections == 0


def test_a_stream_of_nothing_but_bad_packets_is_opened_again(http_camera, watch, monkeypatch):
    monkeypatch.setattr(streams, "NO_PICTURE_SECONDS", 1)
    server = http_camera(lambda connection: [jpeg(1)] * 5 + [b"junk" * 50 if connection == 1 else jpeg(2)] * 9999)
    stream = watch(server.url, timeout_seconds=1)
    wait_until(lambda: videos.number_in(picture(stream).scaled(160, 96)) == 2)
    assert len(server.asked) >= 2


def test_a_read_that_ignores_its_timeout_counts_as_a_stall(watch, monkeypatch):
    monkeypatch.setattr(streams, "LOGIN_RETRY_SECONDS", 0)
    monkeypatch.setattr(streams.Stream, "_open", lambda _: threading.Event().wait())
    stream = watch("rtsp://127.0.0.1/never-opened", timeout_seconds=0.2)
    assert wait_until(lambda: stream.stuck)


def test_an_http_camera_cannot_send_us_elsewhere(http_camera, watch):
    server = http_camera(lambda _: [jpeg(1)] * 50)
    assert trouble(watch(server.url + "/moved"))
    assert set(server.asked) == {"/moved"}


def test_a_slow_worker_gets_the_newest_frame_and_counts_the_rest(rtsp, watch, nobody):
    counts = Counts()
    stream = watch(rtsp.play("a", nobody), counts)
    last = picture(stream)
    for _ in range(3):
        wait_until(lambda: counts.frames >= last.number + 10)  # noqa: B023
        newest, last = counts.frames, picture(stream)
        assert last.number >= newest - 1
    assert counts.dropped_frames
