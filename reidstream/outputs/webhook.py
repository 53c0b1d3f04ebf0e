"""Each event as one HTTP POST. No proxy is used and no redirect is followed: only the given address is contacted."""

import base64
import hashlib
import http.client
from urllib.parse import quote

from reidstream.errors import InputError
from reidstream.outputs.follower import RefusedError, Sink, UndeliveredError
from reidstream.outputs.tls import verifying_context
from reidstream.settings import urls
from reidstream.settings.outputs import Webhook
from reidstream.settings.secrets import read_secret

TIMEOUT_SECONDS = 10
LONGEST_ANSWER_READ = 65_536

# These may be about the one event. Any other failure would meet the next event too, so skipping would gain nothing.
_REFUSALS = (400, 409, 413, 422, 500)


class WebhookSink(Sink):
    def __init__(self, settings: Webhook, number: int) -> None:
        self.name = f"webhook-{number}"  # The path of a URL is often its secret.
        if not settings.url.lower().startswith(("http://", "https://")):
            raise InputError(f"the url of {self.name} must begin with http:// or https://")
        url = urls.parse(settings.url)
        self._target = quote(url.rest if url.rest.startswith("/") else f"/{url.rest}", safe="/?%&=+:@!$'()*,;[]")
        place = f"{url.scheme}://{url.host}:{url.port}{self._target}"
        self.cursor_name = f"webhook-{hashlib.sha256(place.encode()).hexdigest()[:16]}"
        self._headers = {"Content-Type": "application/json", "User-Agent": "reidstream"}
        if authorization := _authorization(settings, url, self.name):
            self._headers["Authorization"] = authorization
        self._connection = (
            http.client.HTTPSConnection(
                url.host.strip("[]"),
                url.port or 443,
                timeout=TIMEOUT_SECONDS,
                context=verifying_context(settings.ca_file),
            )
            if url.scheme == "https"
            else http.client.HTTPConnection(url.host.strip("[]"), url.port or 80, timeout=TIMEOUT_SECONDS)
        )
        self._attempts = settings.attempts
        self._refusals = 0

    def send(self, events: list[bytes]) -> int:
        status = self._post(events[0])
        if 200 <= status < 300:
            self._refusals = 0
            return 1
        self._refusals += status in _REFUSALS
        if self._refusals >= self._attempts:
            self._refusals = 0
            raise RefusedError(f"the receiver answered {status}, and {self._attempts} attempts is the limit")
        raise UndeliveredError(f"the receiver answered {status}")

    def close(self) -> None:
        self._connection.close()

    def _post(self, event: bytes) -> int:
        reused = self._connection.sock is not None
        try:
            self._connection.request("POST", self._target, event, self._headers)
            answer = self._connection.getresponse()
            answer.read(LONGEST_ANSWER_READ)
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            self._connection.close()
            if reused and not isinstance(error, TimeoutError):  # Servers close connections that have been idle.
                return self._post(event)
            raise UndeliveredError(f"cannot reach {self._connection.host}:{self._connection.port} ({error})") from error
        if not answer.isclosed():
            self._connection.close()
        return answer.status


def _authorization(settings: Webhook, url: urls.Url, name: str) -> str | None:
    token = read_secret(f"the token of {name}", settings.token, settings.token_env, settings.token_file)
    if token and url.user is not None:
        raise InputError(f"{name} has both a token and a login in its url; give one")
    if token and not (token.isascii() and token.isprintable()):
        raise InputError(f"the token of {name} may hold only printable ASCII characters")
    if url.user is not None:
        login = f"{url.user}:{url.password or ''}".encode(errors="surrogateescape")
        return f"Basic {base64.b64encode(login).decode()}"
    return f"Bearer {token}" if token else None
