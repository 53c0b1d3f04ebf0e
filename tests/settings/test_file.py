import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect

from reidstream.errors import InputError
from reidstream.settings import Settings, load
from reidstream.settings.address import Address
from reidstream.settings.cameras import MOST_CAMERAS, Camera
from reidstream.settings.matching import Matching
from reidstream.settings.root import MOST_BYTES, Hosts, key_names
from tests.support.needs import ROOT

DOOR = '[[cameras]]\nname = "Tür"\nsource = "rtsp://door/live"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments):
        path = tmp_path / "site.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, *arguments)

    return read


@pytest.mark.parametrize(
    "saved",
    ["\ufeff" + DOOR, DOOR.replace("\n", "\r\n"), f"\n\n# Our shop\n{DOOR}\n\n", DOOR.rstrip(), DOOR.replace('"', "'")],
)
def test_a_file_means_the_same_however_it_is_saved(read, saved):
    assert read(saved) == read(DOOR)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("camera = []", "unknown setting 'camera' (did you mean 'cameras'?)"),
        (DOOR + "pasword = 'x'", "cameras[0]: unknown setting 'pasword' (did you mean 'password'?)"),
        (DOOR + "model = 'x'", "cameras[0]: the setting 'model' belongs in another table, or above the first"),
        (DOOR + "transport = 'quic'", "cameras[0].transport"),
        (DOOR + "timeout_seconds = nan", "cameras[0].timeout_seconds"),
        (DOOR + "ignore = [[0.5, 0, 0.2, 1]]", "[left, top, right, bottom]"),
        ("[[cameras]]\nname = 'a'", "missing required field `source`"),
        ("[cameras]\nsource = 'a'", "Expected `array`"),
        ("start = 2026-01-02T03:04:05", "timezone"),
        ("model = ", "is not valid TOML"),
        ('model = "a\\u0000b"', "model: holds a null character"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (DOOR.encode("utf-16"), "save it again as UTF-8"),
        (DOOR * 2, "2 sources have the name 'Tür'"),
        (DOOR.replace("Tür", "a\\nb"), "cannot name a camera"),
        (DOOR * (MOST_CAMERAS + 1), f"length <= {MOST_CAMERAS}"),
        ("#" * (MOST_BYTES + 1), "larger than 1,048,576 bytes"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_named(read, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the settings file .*absent\.toml"):
        load(tmp_path / "absent.toml")


def test_paths_start_at_the_file_and_arguments_at_the_current_folder(read, tmp_path):
    content = f'model = "m"\n{DOOR}password_file = "/secret"\n[[cameras]]\nsource = "a.mp4"\n[state]\nfolder = "s"'
    loaded = read(content, ["b.mp4"], {"state.folder": "elsewhere", "model": None})
    assert [camera.source for camera in loaded.cameras] == ["rtsp://door/live", str(tmp_path / "a.mp4"), "b.mp4"]
    assert loaded.cameras[0].password_file == "/secret"
    assert (loaded.model, loaded.state.folder) == (str(tmp_path / "m"), "elsewhere")


@pytest.mark.parametrize(
    ("argument", "name", "source"),
    [
        ("films/hall.mp4", "hall", "films/hall.mp4"),
        ("front door=hall.mp4", "front door", "hall.mp4"),
        ("rtsp://u:p@cam:554/live?channel=1&sub=0", "cam-live", None),
        ("gate=rtsp://u:p=q@cam/live?channel=1", "gate", "rtsp://u:p=q@cam/live?channel=1"),
        ("rtsp://cam/user=admin&password=hunter2&channel=1.sdp", "cam", None),
        ("/dev/video0", "video0", None),
    ],
)
def test_an_argument_names_its_camera(argument, name, source):
    (camera,) = load(None, [argument]).cameras
    assert (camera.name, camera.source) == (name, source or argument)


def test_a_file_may_have_an_equals_sign_in_its_name(tmp_path):
    (path := tmp_path / "cam=1.mp4").touch()
    assert [camera.name for camera in load(None, [str(path), f"x={path}"]).cameras] == ["cam=1", "x"]


def test_channels_of_one_recorder_get_names_without_their_queries():
    cameras = load(None, [f"rtsp://nvr/live?channel={n}" for n in (1, 2)]).cameras
    assert [camera.name for camera in cameras] == ["nvr-live", "nvr-live-2"]


@pytest.mark.parametrize(
    ("text", "endpoint", "loopback"),
    [
        ("80", "127.0.0.1:80", True),
        (":80", "127.0.0.1:80", True),
        ("[::1]:80", "[::1]:80", True),
        ("0.0.0.0:80", "0.0.0.0:80", False),
        ("localhost.example:80", "localhost.example:80", False),
    ],
)
def test_an_address_is_loopback_unless_it_says_otherwise(text, endpoint, loopback):
    assert (str(Address.parse(text)), Address.parse(text).loopback) == (endpoint, loopback)


@pytest.mark.parametrize("text", ["", "host", "0", "65536", "::1:80", "http://host:80"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(InputError, match="is not an address"):
        Address.parse(text)


KEYS = sorted(set(key_names(inspect.type_info(Settings))))
VALUES = ['""', '"x"', '"rtsp://"', "-1", "1e400", "true", "[]", "[[1]]", "{}", "[{}]", "1979-05-27", "9" * 30]
LINES = st.builds("{} = {}".format, st.sampled_from(KEYS), st.sampled_from(VALUES)) | st.sampled_from(
    [f"[{key}]" for key in Settings.__struct_fields__] + [DOOR, "[[webhooks]]"]
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(LINES, max_size=3))
def test_any_file_is_read_or_refused(tmp_path_factory, lines):
    (path := tmp_path_factory.getbasetemp() / "any.toml").write_text("\n".join(lines))
    try:
        assert isinstance(load(path), Settings)
    except InputError as error:
        assert "\n" not in str(error)


def test_the_manual_names_the_settings_and_its_examples_load(read):
    manual = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in ("settings", "hosts", "monitoring"))
    keys = [key for table in (Settings, Camera, Hosts, Matching) for key in table.__struct_fields__]
    assert [key for key in keys if not re.search(rf"`\[*{key}\]*`", manual)] == []
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        assert len(read(example).cameras) == len(tomllib.loads(example).get("cameras", []))
