import pytest

from reidstream.errors import InputError
from reidstream.wire import keys


def test_keys_are_private_and_added_without_changing_the_matchers(tmp_path):
    folder = tmp_path / "keys"
    first, second = (keys.of_worker(keys.make(folder, [host])[0]) for host in ("north", "south"))
    matcher = keys.of_matcher(folder)
    assert first.matcher == second.matcher == matcher.own.public
    assert matcher.allowed == {first.public, second.public}
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")]} == {0}


@pytest.mark.parametrize("hosts", [["north"], ["new", "../up"], ["matcher"], ["new", "new"]])
def test_a_key_is_never_overwritten_or_misplaced(tmp_path, hosts):
    keys.make(tmp_path, ["north"])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(InputError):
        keys.make(tmp_path, hosts)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_the_wrong_kind_of_key_is_refused(tmp_path):
    keys.make(tmp_path, ["north"])
    with pytest.raises(InputError, match="not the kind of key"):
        keys.of_worker(tmp_path / "matcher.secret")
