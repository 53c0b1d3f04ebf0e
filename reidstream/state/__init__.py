"""What outlives a run: the matcher's records and the history, in SQLite."""

from contextlib import closing
from pathlib import Path


def read_records(folder: str | Path) -> dict[str, bytes]:
    """The matcher's records as of one instant. A running daemon is not disturbed."""
    # Imported here, because a run that keeps no history takes a type from this package and must not load SQLite.
    from reidstream.state.database import Database
    from reidstream.state.queries import all_records

    with closing(Database.to_read(Path(folder))) as database:
        return all_records(database)
