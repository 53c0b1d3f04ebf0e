"""A real RTSP server, mediamtx, that plays video files in a loop as cameras."""

import base64
import hashlib
import json
import os
import signal

from tests.support.needs import program
from tests.support.processes import Program, free_port, listening, wait_until

_OTHER_SERVERS = ("rtmp", "hls", "webrtc", "srt")


class RtspServer:
    """`login` is the user and password that readers need. `settings` are mediamtx's own."""

    def __init__(self, folder, login=None, **settings):
        self._mediamtx, self._ffmpeg = program("mediamtx"), program("ffmpeg")
        self.port, rtp = free_port(), free_port()
        reader = {"user": "any"} if login is None else {"user": _hashed(login[0]), "pass": _hashed(login[1])}
        settings = {
            **dict.fromkeys(_OTHER_SERVERS, False),
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtpAddress": f"127.0.0.1:{rtp}",
            "rtcpAddress": f"127.0.0.1:{rtp + 1}",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        } | settings
        self._config = folder / f"mediamtx-{self.port}.yml"
        self._config.write_text(json.dumps(settings))
        self._videos, self._publishers = {}, {}
        self.start()

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def play(self, path, video, *encoding):
        """Returns the stream's URL once it can be read. `encoding` is ffmpeg's, for a stream that is no plain copy."""
        self.unplug(path)
        self._videos[path] = (video, *encoding)
        ready = f"[path {path}] stream is available"
        before = self.log.count(ready)
        loop = ["-re", "-stream_loop", "-1", "-i", video, "-an", *(encoding or ("-c", "copy"))]
        output = ["-f", "rtsp", "-rtsp_transport", "tcp", self.url(path)]
        publisher = self._publishers[path] = Program([self._ffmpeg, "-v", "error", *loop, *output])
        wait_until(lambda: self.log.count(ready) > before, lambda: f"{path} to play:\n{self.log}{publisher.log}")
        return self.url(path)

    def unplug(self, path):
        self._videos.pop(path, None)
        if publisher := self._publishers.pop(path, None):
            publisher.close()

    @property
    def log(self):
        return "".join(self._server.printed) + self._server.log

    def start(self):
        """Whatever played before a stop plays again."""
        self._server = Program([self._mediamtx, self._config], cwd=self._config.parent)
        wait_until(lambda: listening(self.port), lambda: f"mediamtx:\n{self.log}")
        for path, video in list(self._videos.items()):
            self.play(path, *video)

    def stop(self):
        while self._publishers:
            self._publishers.popitem()[1].close()
        self._server.close()

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Its connections stay open and silent, and new ones are accepted and never answered."""
        os.kill(self._server.process.pid, signal.SIGSTOP)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def _hashed(text):
    """Only in this form does mediamtx take any character."""
    return "sha256:" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
