"""How the outputs check the servers that they connect to."""

import ssl

from reidstream.errors import InputError


def verifying_context(ca_file: str | None) -> ssl.SSLContext:
    """Trusts the authorities in this file, or else the system's."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"cannot read the certificates in {ca_file}: {error.strerror}") from error
