import shutil

import numpy as np
import pytest
from PIL import Image

from reidstream.errors import InputError
from reidstream.training import Dataset, describing
from tests.training import crowd

LAYOUTS = [
    ("cameras", 2, crowd.by_camera),
    ("cameras", 2, lambda p, v: f"wrapper/{['door', 'till'][v % 2]}/{p}-{v}.PNG"),
    ("cameras", 4, lambda p, v: f"gate {v}/person_{p:04}.jpeg"),
    ("people", 0, lambda p, v: f"{p:04}/{v}.png"),
    ("people", 0, lambda p, v: f"visitor {chr(96 + p)}/{v}.png"),
    ("people", 0, lambda p, v: f"visitor {chr(96 + p)}/IMG_{v}.png"),
    ("cameras/people", 2, lambda p, v: f"cam{v % 2}/person{p:03}/{v}.png"),
    ("people/cameras", 2, lambda p, v: f"{p}/{['door', 'till'][v % 2]}/{v}.png"),
    ("cuhk01", 2, lambda p, v: f"campus/{p:04}{v:03}.png"),
    ("ilids", 0, lambda p, v: f"i-LIDS_Pedestrian/Persons/{p:04}{v:03}.jpg"),
    ("ethz", 0, lambda p, v: f"seq{p % 3 + 1}/p{p // 3:03}/frame{v:04}Person01.png"),
    ("prid", 2, lambda p, v: f"multi_shot/cam_{'ab'[v % 2]}/person_{p:04}/{v:04}.png"),
    ("market", 4, lambda p, v: f"{p:04}_c{v}s1_000451_03.jpg" + ".jpg" * (p == 2)),
]


def contents(dataset):
    return [(entry.person, entry.camera, dataset.image(row).tobytes()) for row, entry in enumerate(dataset.entries)]


@pytest.mark.parametrize(("layout", "cameras", "name"), LAYOUTS)
def test_each_layout_is_recognised(layout, cameras, name, tmp_path):
    dataset = Dataset.open(crowd.write(tmp_path / "set", name, views=4))
    truth = {name(person, view): person for person in range(1, 13) for view in range(1, 5)}
    assert (dataset.layout, len(dataset), len(dataset.cameras)) == (layout, 48, cameras)
    assert len({(truth[entry.name], entry.person) for entry in dataset.entries}) == len(dataset.labels.matched()) == 12


def test_prid_numbers_above_200_are_different_people(tmp_path):
    crowd.write(tmp_path, lambda p, v: f"single_shot/cam_{'ab'[v % 2]}/person_{p + 194:04}.png")
    dataset = Dataset.open(tmp_path)
    assert (len(dataset.labels.matched()), len(dataset.people)) == (6, 12)


def test_folders_that_could_be_either_need_a_layout(tmp_path):
    crowd.write(tmp_path, lambda p, v: f"room {chr(96 + v)}/{p}.png", views=8)
    with pytest.raises(InputError, match="--layout"):
        Dataset.open(tmp_path)
    assert len(Dataset.open(tmp_path, "cameras").people) == 12
    assert len(Dataset.open(tmp_path, "people").people) == 8


def test_litter_case_alpha_and_zipping_change_nothing(tmp_path):
    folder = crowd.write(tmp_path / "set", crowd.by_camera)
    clean = contents(Dataset.open(folder))
    for file in list(folder.glob("cam_a/*")):
        Image.open(file).convert("RGBA").save(file.with_suffix(".PNG"))
        file.unlink()
    for litter in ("cam_a/._001_2.png", "__MACOSX/cam_a/001_2.png", "cam_b/Thumbs.db", "cam_b/cover.jpg", "1.png"):
        (folder / litter).parent.mkdir(parents=True, exist_ok=True)
        (folder / litter).write_text("litter")
    zipped = shutil.make_archive(tmp_path / "set", "zip", tmp_path, "set")
    (folder / "cam_a/loop").symlink_to(folder)
    assert contents(Dataset.open(folder)) == contents(Dataset.open(zipped)) == clean


def test_grey_images_of_any_depth_read_alike(tmp_path):
    folder = crowd.write(tmp_path, crowd.by_camera)
    grey = crowd.crop(1, 1)[..., 0]
    dataset = Dataset.open(folder)
    for image in (Image.fromarray(grey), Image.fromarray(grey * np.uint16(257)), Image.fromarray(grey).convert("LA")):
        image.save(folder / dataset.entries[0].name)
        assert np.array_equal(dataset.image(0), np.dstack([grey] * 3))


@pytest.mark.parametrize("length", [0, 20, 300])
def test_an_unreadable_image_is_named(length, tmp_path):
    bad = crowd.write(tmp_path, crowd.by_camera) / "cam_b/007_1.png"
    bad.write_bytes(bad.read_bytes()[:length])
    with pytest.raises(InputError, match=r"cam_b/007_1\.png"):
        describing.describe(Dataset.open(tmp_path), ["hsv"])


CLEAN = "path,person,camera\na/1.png,1,door\nb/1.png,1,till\na/10.png,10,door\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Crops, March\n\n" + CLEAN.replace(",", "\t") + "\t\t\nTotal\t12\t\n",
        CLEAN.partition("\n")[2],
        CLEAN + CLEAN,
        'Camera, Note, "Person ID", File name\nDOOR,x,001,a\\1.png\ntill ,,1.0,b/1.png\ndoor,,1.0E+01,a/10.png',
    ],
)
def test_a_csv_as_people_write_it_reads_like_the_clean_one(text, tmp_path):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "typed.CSV").write_text(text, newline="")
    assert Dataset.open(tmp_path / "typed.CSV").entries == Dataset.open(tmp_path / "clean.csv").entries


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "a/2.png,,door", "line 5: the person is missing"),
        (CLEAN + "a/2.png,#N/A,door", "line 5: the person is missing"),
        (CLEAN + "a/2.png,2", "line 5: the camera is missing"),
        (CLEAN + "a/1.png,2,door", "line 5: a/1.png is listed earlier"),
        (CLEAN + "a/2,2,door", "line 5: 'a/2' is not the path"),
        (CLEAN.replace("person,camera", "where,who"), "header row"),
        (CLEAN.replace("camera", "file"), "more than one column"),
        (CLEAN.replace("till", "café"), "not UTF-8"),
        ("path,person,camera", "no images"),
    ],
)
def test_a_bad_csv_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "crops.csv").write_text(text, "latin-1")
    with pytest.raises(InputError, match=message):
        Dataset.open(tmp_path / "crops.csv")


def test_the_cache_serves_unchanged_images_only(tmp_path):
    folder, cache = crowd.write(tmp_path / "set", crowd.by_camera), tmp_path / "cache"

    def features():
        return describing.describe(Dataset.open(folder), ["hsv"], cache=cache).features["hsv"]

    first = features()
    (file,) = cache.iterdir()
    np.save(file, 2 * first)
    assert np.array_equal(features(), 2 * first)
    file.write_bytes(file.read_bytes()[:500])
    assert np.array_equal(features(), first)
    Image.fromarray(crowd.crop(99, 1)).save(folder / "cam_a/001_2.png")
    assert (features() != first).any(axis=1).tolist() == [True] + [False] * 23
    assert cache.stat().st_mode & 0o077 == 0
