"""`HOST:PORT` as the settings write it."""

import ipaddress
import re
from typing import NamedTuple, Self

from reidstream.errors import InputError


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A bare port means loopback. An IPv6 address stands in brackets."""
        found = re.fullmatch(r"(?:([A-Za-z0-9_.-]+):|\[([\w:.%]+)\]:|:)?([0-9]{1,5})", text, re.ASCII)
        if not found or not 0 < int(found[3]) < 2**16:
            raise InputError(f"{text!r} is not an address; write PORT or HOST:PORT, with a port from 1 to 65535")
        host = found[1] or found[2] or "localhost"
        return cls("127.0.0.1" if host == "localhost" else host, int(found[3]))

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:  # A name might resolve to anything.
            return False

    @property
    def endpoint(self) -> str:
        """As ZeroMQ writes it."""
        return f"tcp://{self}"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
