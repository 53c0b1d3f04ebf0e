"""The HTTP server, on a thread of the matcher's process."""

import logging
import os
import socket
import threading
from pathlib import Path

import uvicorn
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from reidstream.console.access import Access
from reidstream.console.api import Api
from reidstream.console.controls import Controls
from reidstream.console.guard import Guard
from reidstream.console.routing import ERROR_HANDLERS
from reidstream.console.stream import EventStream
from reidstream.errors import InputError
from reidstream.settings.address import Address
from reidstream.settings.outputs import Console
from reidstream.state.history import History

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
MOST_CONNECTIONS = 500
FINISH_SECONDS = 3


class Server:
    def __init__(self, settings: Console, history: History, controls: Controls, registry: CollectorRegistry) -> None:
        self._controls, self._registry = controls, registry
        self._stream = EventStream(history)
        access = Access(settings)
        routes = [
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Route("/healthz", self._health),
            Route("/metrics", self._metrics),
            Route("/api/stream", self._stream, methods=["GET"]),
            *Api(history, controls, has_token=access.has_token).routes(),
            Mount("/static", StaticFiles(directory=STATIC)),
        ]
        config = uvicorn.Config(
            Guard(Starlette(routes=routes, exception_handlers=ERROR_HANDLERS), access),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
        )
        self._server = uvicorn.Server(config)
        listener = _listen(access.address)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="console", daemon=True)
        self._thread.start()
        log.info("the console is at http://%s/", access.address)

    def close(self) -> None:
        """A client that is still not done after a few seconds is cut off when the process ends."""
        self._stream.ending = self._server.should_exit = True
        self._thread.join(FINISH_SECONDS)

    async def _health(self, _: Request) -> Response:
        """It needs no thread, so it answers while they all wait for a stalled matcher."""
        return PlainTextResponse("ok\n") if self._controls.healthy() else PlainTextResponse("stalled\n", 503)

    def _metrics(self, request: Request) -> Response:
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), media_type=media_type)


def _listen(address: Address) -> socket.socket:
    try:
        listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(f"the console cannot listen on {address}: {reason}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Its connections inherit this.
    return listener
