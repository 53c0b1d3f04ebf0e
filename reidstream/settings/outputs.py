"""The tables that say where events go: `[state]`, `[console]`, `[mqtt]`, `[[webhooks]]` and `[pub]`."""

from typing import Annotated

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1, max_length=4096)]


class State(Struct, frozen=True, forbid_unknown_fields=True):
    folder: Text | None = None
    keep_days: Annotated[float, Meta(gt=0, le=3650)] = 7
    most_megabytes: Annotated[int, Meta(ge=16, le=1_000_000)] = 4096
    thumbnails: bool = True


class Console(Struct, frozen=True, forbid_unknown_fields=True):
    listen: Text | None = None
    token: Text | None = None
    token_env: Text | None = None
    token_file: Text | None = None
    scrape_token: Text | None = None  # Opens /metrics alone.
    scrape_token_env: Text | None = None
    scrape_token_file: Text | None = None
    allowed_hosts: Annotated[tuple[Text, ...], Meta(max_length=100)] = ()


class Mqtt(Struct, frozen=True, forbid_unknown_fields=True):
    host: Text
    port: Annotated[int, Meta(ge=1, le=65_535)] | None = None  # 1883, or 8883 with TLS.
    username: Text | None = None
    password: Text | None = None
    password_env: Text | None = None
    password_file: Text | None = None
    tls: bool = False
    ca_file: Text | None = None
    prefix: Annotated[str, Meta(pattern=r"\A[\w-]+(/[\w-]+)*\Z", max_length=200)] = "reidstream"
    home_assistant: bool = True


class Webhook(Struct, frozen=True, forbid_unknown_fields=True):
    url: Text
    token: Text | None = None
    token_env: Text | None = None
    token_file: Text | None = None
    ca_file: Text | None = None
    attempts: Annotated[int, Meta(ge=1, le=100)] = 12


class Pub(Struct, frozen=True, forbid_unknown_fields=True):
    listen: Text
    unprotected: bool = False  # PUB has no login, so listening beyond loopback must be asked for.
