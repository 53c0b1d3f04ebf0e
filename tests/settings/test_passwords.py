from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reidstream.errors import InputError
from reidstream.settings import secrets, urls
from reidstream.settings.cameras import Camera

PASSWORDS = st.text("ab1@:/?#%&=+ \\'\"[]é", min_size=1, max_size=12)


@pytest.fixture(autouse=True)
def no_secrets_left(monkeypatch):
    monkeypatch.setattr(secrets, "_hidden", set())


@pytest.mark.parametrize(
    ("typed", "password"),
    [("p%40ss", "p@ss"), ("p@ss", "p@ss"), ("a:b", "a:b"), ("pa/ss", "pa/ss"), ("wh?t#", "wh?t#"), ("100%", "100%")],
)
def test_a_password_works_as_people_paste_it(typed, password):
    url = urls.parse(f"RTSP://first.last:{typed}@cam:554/live?channel=1")
    assert (url.user, url.password, str(url)) == ("first.last", password, "rtsp://cam:554/live")
    assert url.reveal().endswith("@cam:554/live?channel=1")


@settings(derandomize=True, deadline=None, max_examples=500)
@given(PASSWORDS)
def test_a_raw_password_never_sends_us_to_another_host(password):
    try:
        url = urls.parse(f"rtsp://admin:{password}@camera/live")
    except InputError as error:
        assert "camera" not in str(error)
    else:
        assert str(url) == "rtsp://camera/live"


@settings(derandomize=True, deadline=None)
@given(PASSWORDS)
def test_a_separate_password_is_encoded_exactly_once(password):
    parts = urlsplit(Camera("rtsp://cam/live", user="admin", password=password).locate().reveal())
    assert (parts.hostname, parts.username, unquote(parts.password)) == ("cam", "admin", password)


def test_a_password_comes_from_the_environment_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR", " a b ")
    (file := tmp_path / "secret").write_bytes(b"\xef\xbb\xbf a b \r\n")
    for way in ({"password_env": "DOOR"}, {"password_file": str(file)}):
        assert Camera("rtsp://admin@cam/live", **way).locate().password == " a b "


@pytest.mark.parametrize(
    ("source", "fields", "message"),
    [
        ("rtsp://u:sesame@cam", {"password": "sesame"}, "more than one way"),
        ("rtsp://u@cam", {"password": "sesame", "password_env": "A"}, "more than one way"),
        ("rtsp://u@cam", {"password_env": "NO_SUCH_VARIABLE"}, "NO_SUCH_VARIABLE, which is empty"),
        ("rtsp://u@cam", {"password_file": "/no/such/file"}, "cannot read"),
        ("rtsp://cam", {"password": "sesame"}, "no `user`"),
        ("rtsp://u@cam", {"password": "sesame" * 30}, "exceed 127"),
        ("rtsp://u:sesame@cam:99999", {}, "malformed"),
        ("rtsp://u:12/sesame@cam", {}, "cannot tell where"),
        ("ftp://u:sesame@cam", {}, "not supported"),
    ],
)
def test_a_bad_login_is_refused_without_quoting_it(source, fields, message):
    with pytest.raises(InputError, match=message) as refusal:
        Camera(source, **fields).locate()
    assert "sesame" not in str(refusal.value)


def test_the_log_masks_a_password_raw_and_encoded():
    password = "s3/cr@t\\"
    Camera("rtsp://cam/live?token=abcdef", user="u", password=password).locate()
    quoted = f"{password} {quote(password, safe='')} {password!r} abcdef rtsp:/j.doe:other@cam"
    assert secrets.masked(quoted) == "*** *** '***' *** rtsp:/j.doe:***@cam"
