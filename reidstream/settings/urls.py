"""Cameras' URLs as people paste them, with passwords that nobody percent-encoded."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from reidstream.errors import InputError
from reidstream.settings.secrets import hide

SCHEMES = ("rtsp", "rtsps", "http", "https")
MOST_LOGIN_BYTES = 127  # FFmpeg's RTSP client cuts a longer `user:password` short.

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_PLACE = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?(?P<rest>[/?][^#\x00-\x20]*)?")
_AT_ONLY_IN_QUERY = re.compile(r"[^@?]*(\?[^@]*=.*)?")
_SECRET_PARAMETER = re.compile(r"(?i)(?:pass\w*|pwd|token|secret|key|auth\w*)=([^&;]+)")


@dataclass(frozen=True)
class Url:
    """Prints without its login and parameters. Only `reveal` gives the whole."""

    scheme: str
    host: str
    port: int | None
    rest: str = field(repr=False)
    user: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def path(self) -> str:
        """Up to the first parameter: some cameras take their password as one, even before any `?`."""
        return re.split(r"\?|/[^/?]*=", self.rest)[0]

    @property
    def encrypted(self) -> bool:
        return self.scheme.endswith("s")

    def __str__(self) -> str:
        return f"{self.scheme}://{self._place}{self.path}"

    def reveal(self) -> str:
        parts = [] if self.user is None else [self.user] if self.password is None else [self.user, self.password]
        login = ":".join(quote(part, safe="!$&'()*,;=", errors="surrogateescape") for part in parts)
        if len(login) > MOST_LOGIN_BYTES:
            raise InputError(f"the user and password of {self} exceed {MOST_LOGIN_BYTES} characters once URL-encoded")
        hide(login.partition(":")[2])
        return f"{self.scheme}://{login}{'@' if parts else ''}{self._place}{self.rest}"

    @property
    def _place(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"


def is_url(source: str) -> bool:
    return bool(_SCHEME.match(source))


def parse(source: str) -> Url:
    scheme, _, body = source.strip().partition("://")
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{scheme}:// is not supported; a stream's URL begins with {', '.join(SCHEMES)}")
    login, place = _split(body)
    if place is None or not 0 < int(place["port"] or 1) < 2**16:
        raise InputError(f"a {scheme} URL is malformed; write it as {scheme}://[USER[:PASSWORD]@]HOST[:PORT]/PATH")
    user = password = None
    if login is not None:
        typed_user, colon, typed_password = login.partition(":")
        user = unquote(typed_user, errors="surrogateescape")
        password = unquote(typed_password, errors="surrogateescape") if colon else None
        hide(typed_password)
        hide(password or "")
    rest = place["rest"] or ""
    for secret in _SECRET_PARAMETER.findall(rest):
        hide(secret)
    return Url(scheme.lower(), place["host"], int(place["port"]) if place["port"] else None, rest, user, password)


def _split(body: str) -> tuple[str | None, re.Match[str] | None]:
    """Find the `@` that ends the login. A wrong guess would send the password to a stranger."""
    authority = re.split("[/?#]", body)[0]
    login, at, _ = authority.rpartition("@")
    standard = _PLACE.fullmatch(body[len(login + at) :])
    if standard is None:  # So the password holds `/`, `?` or `#`.
        login, at, place = body.rpartition("@")
        return (login, _PLACE.fullmatch(place)) if at else (None, None)
    if ":" in authority and not _AT_ONLY_IN_QUERY.fullmatch(standard["rest"] or ""):
        raise InputError(
            "cannot tell where a URL's password ends; write `@` as %40, `/` as %2F and `?` as %3F in the password, "
            "or `@` as %40 in the path"
        )
    return (login if at else None), standard
