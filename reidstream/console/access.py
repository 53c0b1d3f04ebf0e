"""Who may ask what: the token, and the checks that keep other sites' pages out of the console."""

import hashlib
import hmac
import os
import re
import socket
import time
from collections.abc import Mapping

from reidstream.errors import InputError
from reidstream.settings.address import Address
from reidstream.settings.outputs import Console
from reidstream.settings.secrets import read_secret

TOKEN_VARIABLE = "REIDSTREAM_TOKEN"
SHORTEST_TOKEN = 16
SESSION_SECONDS = 30 * 86_400

_HOST = re.compile(r"(?:([a-z0-9_.-]+)|\[([0-9a-f:.]+)\])(?::[0-9]{1,5})?")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


class Access:
    def __init__(self, settings: Console) -> None:
        self.address = Address.parse(settings.listen or "")
        ways = (settings.token, settings.token_env, settings.token_file)
        if not any(ways) and os.environ.get(TOKEN_VARIABLE):
            ways = (None, TOKEN_VARIABLE, None)
        self._token = _token("the console's token", *ways)
        self._scrape_token = _token(
            "the scrape token", settings.scrape_token, settings.scrape_token_env, settings.scrape_token_file
        )
        if not self._token and (not self.address.loopback or settings.allowed_hosts):
            raise InputError(
                f"the console on {self.address} can be reached from other machines, so it needs a token: put "
                f"{SHORTEST_TOKEN} or more random characters in the variable {TOKEN_VARIABLE}, or set `token_file` "
                "in [console]"
            )
        self._listed = set(map(_listed_host, settings.allowed_hosts))
        self._hosts = {*_LOOPBACK, self.address.host.lower(), *self._listed} - {"0.0.0.0", "::"}
        if not self.address.loopback:
            self._hosts.add(socket.gethostname().lower())

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def objection(self, headers: Mapping[str, str], local_address: str) -> str | None:
        """Why a request is refused whatever its token. A name that is not ours may have been rebound to us."""
        host = headers.get("host", "").lower()
        if _name_in(host) not in {*self._hosts, local_address}:
            return "that Host is not allowed; add its name to `allowed_hosts` in [console]"
        if (origin := headers.get("origin")) is not None:
            place = origin.lower().partition("://")[2]
            # A proxy may have rewritten Host, and then the browser's word for it is all that there is.
            if place != host and not (_name_in(place) in self._listed and _name_in(place) != _name_in(host)):
                return "requests from that Origin are not allowed"
        if not self._token and any(name in headers for name in _PROXY_HEADERS):
            return "the console needs a token before it answers through a proxy"
        return None

    def admits(self, authorization: str, session: str, *, scraping: bool) -> bool:
        scheme, _, offered = authorization.partition(" ")
        if scheme.lower() == "bearer":
            tokens = (self._token, self._scrape_token if scraping else None)
            if any(token and _same(token, offered.strip()) for token in tokens):
                return True
        if not self._token:
            return not (scraping and self._scrape_token)
        expiry = session.partition(".")[0]
        return _same(session, self._session(expiry)) and int(expiry) > time.time()

    def new_session(self) -> str:
        """For a browser's cookie. It does not reveal the token, and ends when the token is changed."""
        return self._session(str(int(time.time()) + SESSION_SECONDS))

    def _session(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new((self._token or '').encode(), expiry.encode(), hashlib.sha256).hexdigest()}"


def _token(what: str, value: str | None, variable: str | None, file: str | None) -> str | None:
    token = read_secret(what, value, variable, file)
    if token is not None and not re.fullmatch(rf"[!-~][ -~]{{{SHORTEST_TOKEN - 2},}}[!-~]", token):
        raise InputError(f"{what} must be {SHORTEST_TOKEN} or more ASCII characters, with no space at either end")
    return token


def _listed_host(entry: str) -> str:
    """People paste the console's whole address."""
    if name := _name_in(re.sub(r"^https?://|/$", "", entry.strip().lower())):
        return name
    raise InputError(f"{entry!r} in `allowed_hosts` is not a host's name or address; wildcards are not allowed")


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host)
    return (found[1] or found[2]) if found else None


def _same(a: str, b: str) -> bool:
    return hmac.compare_digest(a.encode(), b.encode())
