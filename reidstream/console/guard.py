"""The layer that every request passes first."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reidstream.console.access import SESSION_SECONDS, Access

_HEADERS = {
    "Cache-Control": "no-store",  # Or a browser would keep pictures of people who have been forgotten.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


class Guard:
    """Everything needs the token but /healthz and the console's own files, which hold no data."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._cookie = f"reidstream-{access.address.port}"  # A browser shares cookies between a host's ports.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path == "/healthz":
            return None
        if objection := self._access.objection(request.headers, request.scope["server"][0]):
            return refusal(403, objection)
        if path == "/" or path.startswith("/static/"):
            return None
        authorization, session = request.headers.get("authorization", ""), request.cookies.get(self._cookie, "")
        if not self._access.admits(authorization, session, scraping=path == "/metrics"):
            return refusal(401, "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`")
        if path == "/api/session" and request.method in ("POST", "DELETE"):
            return self._session(request, signed_in=request.method == "POST")
        return None

    def _session(self, request: Request, *, signed_in: bool) -> Response:
        """Pictures and downloads cannot carry a header, so a browser trades the token for a cookie."""
        response = JSONResponse({})
        response.set_cookie(
            self._cookie,
            self._access.new_session() if signed_in else "",
            max_age=SESSION_SECONDS if signed_in else 0,
            secure=request.headers.get("origin", "").startswith("https:"),
            httponly=True,
            samesite="strict",
        )
        return response
