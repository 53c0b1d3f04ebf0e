"""Turns plain functions into endpoints: parameters are checked against a Struct, and results become JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from typing import Any, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from reidstream.console.guard import refusal
from reidstream.errors import InputError
from reidstream.state.database import StateError
from reidstream.state.queries import UnknownError

P = TypeVar("P", bound=msgspec.Struct)
MOST_JSON_BYTES = 1024
UPLOAD_SECONDS = 120


def endpoint(answer: Callable[[P], object], kind: type[P]) -> Callable[[Request], Awaitable[Response]]:
    """A GET's parameters are in its path and query, and a POST's in its JSON body."""

    async def respond(request: Request) -> Response:
        if request.method == "POST":
            given = msgspec.json.decode(await read_body(request, MOST_JSON_BYTES), type=kind)
        else:
            given = parameters(request, kind)
        return await in_thread(lambda: answer(given))

    return respond


def parameters(request: Request, kind: type[P]) -> P:
    return msgspec.convert({**request.query_params, **request.path_params}, kind, strict=False)


async def in_thread(answer: Callable[[], object]) -> Response:
    result = await run_in_threadpool(answer)
    if isinstance(result, Response):
        return result
    return Response(msgspec.json.encode(result), media_type="application/json")


async def read_body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"the upload is larger than {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async with asyncio.timeout(UPLOAD_SECONDS):
        async for chunk in request.stream():
            body += chunk
            if len(body) > most_bytes:
                raise too_large
    return bytes(body)


def _answering(status: int, reason: str | None = None) -> Callable[[Request, Exception], Awaitable[Response]]:
    async def handle(_: Request, error: Exception) -> Response:
        return refusal(status, reason or str(error))

    return handle


async def _http_error(_: Request, error: HTTPException) -> Response:
    return refusal(error.status_code, error.detail)


ERROR_HANDLERS: dict[Any, Any] = {
    HTTPException: _http_error,
    InputError: _answering(400),
    msgspec.DecodeError: _answering(400),
    UnicodeError: _answering(400, "the body is not UTF-8"),
    ClientDisconnect: _answering(400, "the upload was cut short"),
    UnknownError: _answering(404),
    TimeoutError: _answering(408, "the upload took too long"),
    StateError: _answering(503),
    CancelledError: _answering(503, "reidstream is stopping"),
}
