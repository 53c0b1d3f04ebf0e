"""Small text files that the user names: settings, passwords, keys."""

from pathlib import Path

from reidstream.errors import InputError


def read_text(path: Path, what: str, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise InputError(f"the {what} {path} is larger than {most_bytes:,} bytes")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"the {what} {path} is not UTF-8 text; save it again as UTF-8") from error
    except ValueError as error:
        raise InputError(f"cannot read the {what} {str(path)!r}: {error}") from error
