import pytest

from reidstream.demo.concourse import CAFE
from reidstream.demo.film import film, pictures
from reidstream.demo.wardrobe import outfits
from reidstream.demo.world import Scene, stroll


@pytest.fixture(scope="session")
def scene():
    first, second = outfits(2)
    return Scene((CAFE,), (stroll(first, 0, (19.5, 2), (21.5, 3)), stroll(second, 0, (25, 5), (23, 4))), seconds=1.5)


@pytest.fixture(scope="session")
def picture(scene):
    """The first frame, and the boxes of the two people in it."""
    image, boxes = next(pictures(scene, CAFE))
    return image, list(boxes.values())


@pytest.fixture(scope="session")
def video(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-walkers")
    film(scene, folder)
    return folder / "cafe.mp4"
