"""Why a live camera gives no picture, in an installer's words."""

import errno
from pathlib import Path
from typing import NamedTuple

import av

from reidstream.settings.cameras import Camera
from reidstream.settings.urls import Url
from reidstream.wire.messages import Fault
from reidstream.worker.sources.decoding import TOO_LARGE


class Trouble(NamedTuple):
    fault: Fault
    advice: str


CLOSED = Trouble("unreachable", "the stream ended; the camera may be restarting")
NO_VIDEO = Trouble("no picture", "it sends no video that can be decoded; set it to H.264, H.265 or MJPEG")
STARVED = Trouble("no picture", "no usable picture arrives; check the network and the camera's codec")
OVERSIZED = Trouble("too large", f"{TOO_LARGE}; use its second stream")


def explain(error: av.FFmpegError, camera: Camera, place: Url | Path, silent_seconds: float) -> Trouble:
    """Never quotes the exception, which quotes the URL and so the password."""
    if isinstance(place, Path):
        return Trouble("unreachable", f"{error.strerror}; is it plugged in, free, and open to this user?")
    match error:
        case av.HTTPUnauthorizedError() | av.HTTPForbiddenError():
            return Trouble("login refused", "the camera refused the user or the password")
        case av.HTTPNotFoundError() | av.HTTPBadRequestError():
            return Trouble("not found", "the camera has no stream at this path; look the path up in its manual")
        case _ if silent_seconds >= camera.timeout_seconds:  # The error depends on the step that timed out.
            advice = (
                f"nothing came for {camera.timeout_seconds:g} s; check the address, the cable and the firewall, "
                "and that the camera is not at its limit of viewers"
            )
        case ConnectionRefusedError():
            advice = "the connection was refused; check the port, and that streaming is on"
        case OSError(errno=errno.EPROTONOSUPPORT):
            other = "udp" if camera.transport == "tcp" else "tcp"
            advice = f'the camera refuses {camera.transport}; set transport = "{other}"'
        case OSError(errno=errno.EIO) if place.encrypted:
            advice = "no secure connection could be made; check the address, and give its certificate as `ca_file`"
        case av.InvalidDataError():
            advice = "what answers there is no video stream; check the port and the path"
        case _:
            advice = f"{error.strerror}; check the address and the network"
    return Trouble("unreachable", advice)
