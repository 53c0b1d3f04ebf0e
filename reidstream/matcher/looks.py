"""What appearance says: the trained metric, less each camera's bias, as log-odds of "same person"."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import asinh, log, sqrt
from typing import NamedTuple

import numpy as np

from reidstream.arrays import Floats
from reidstream.boxes import shared_areas
from reidstream.errors import InputError
from reidstream.matcher.track import Glimpse, Track
from reidstream.metric import Model
from reidstream.wire.sightings import Sample

COLOUR_SHARE = 0.12  # Of the similarity, when the model has other features too.
BIAS_PEOPLE = 40  # A camera's bias is the mean of this many of its latest people,
BIAS_DOUBT = 3.0  # shrunk toward zero as if this many more had shown none.
LEAST_COMPANY = 3  # So that one caretaker who comes every night does not pass for many people.
LEAST_ANONYMOUS_PEOPLE = 10  # A mean of fewer is somebody's features, and is not stored apart from them.

# Variances, where that between people is 1: between views of one person, and between samples of one view.
VIEW_NOISE = 0.25
SAMPLE_NOISE = 0.9
QUALITY_POWER = 2
MOST_CERTAINTY = 0.8
HOPELESS_ODDS = -3.5
CHOICE_COST = 1.0
# One person's similarity if there were no noise: across cameras, in one camera, and from grey to colour video.
ACROSS_CAMERAS = 0.92
IN_ONE_CAMERA = 1.0
GREY_TO_COLOUR = 0.6
PRIOR_MATCHES, MOST_MATCHES = (
    20,
    200,
)  # What these are worth against the site's own matches, and how many of those count.
MOST_EXPECTED = 0.85
SPREAD = 0.155  # Of the similarity, about what is expected.
SPREAD_IN_ONE_CAMERA = 0.18
# The real tails are heavier than Gaussian, so log-odds beyond these grow only as their logarithm.
SURE_FOR, SURE_AGAINST = 7.0, 2.0
LEAST_TWIN_WEIGHT, TWIN_SIMILARITY = 2.0, 0.65
# Where someone who was certainly another person looked more alike than this, a likeness says less,
TWIN_ODDS, TWIN_DISCOUNT = 5.0, 3.0
UNIFORM_ODDS = 0.5  # down to this.

Lighting = tuple[str, bool]  # A camera, and whether its picture is grey.


class Look(NamedTuple):
    """Some tracks' appearance, pooled."""

    vector: Floats
    certainty: float  # The share of the vector's variance that is the person's own.
    cameras: dict[str, float]  # Each one's share of the vector.
    grey: bool
    twin: float  # See `Track.twin`.
    views: "Sequence[Look]"  # Each track's own look, if there are several,
    vectors: Floats  # and their vectors.


@dataclass(slots=True)
class _Bias:
    people: dict[int, Floats] = field(default_factory=dict)  # Mean codes, the latest last.
    former: Floats | float = 0  # The mean of those who have left the gallery,
    former_count: float = 0  # and how many they count as.
    mean: Floats | float = 0
    stale: bool = False


class Looks:
    def __init__(self, model: Model) -> None:
        self.model = model
        plain = [part for part in model.parts if not part.colour] or list(model.parts)
        parts = plain + [part for part in model.parts if part not in plain]
        roots = [_root(model.cross, part.codes) for part in parts]
        self._whitening = np.hstack(roots)
        self._plain_width = sum(root.shape[1] for root in roots[: len(plain)])
        self.width: int = self._whitening.shape[1]
        is_plain = np.arange(self.width) < self._plain_width
        self._kinds = np.array([is_plain, ~is_plain], np.float32)
        colour = 0 if is_plain.all() else COLOUR_SHARE
        self._shares = {False: np.sqrt([1 - colour, colour], dtype=np.float32), True: np.array([1, 0], np.float32)}
        self._constancy, self._matches = 1.0, PRIOR_MATCHES
        self._stamp = 0  # Counts the changes of the biases.
        self.digest = hashlib.sha256(self.encode(np.ones((1, model.width))).round(2).tobytes()).hexdigest()
        self._biases: dict[Lighting, _Bias] = {}

    def encode(self, descriptors: Floats) -> Floats:
        """Codes in which the metric is the dot product."""
        return self.model.encode(descriptors) @ self._whitening

    def glimpses(self, samples: Sequence[Sample]) -> list[Glimpse]:
        if not samples:
            return []
        if any(len(sample.descriptor) != 2 * self.model.width for sample in samples):
            raise InputError(f"a descriptor is not the model's {self.model.width} numbers wide")
        with np.errstate(all="ignore"):
            descriptors = np.frombuffer(b"".join(sample.descriptor for sample in samples), "<f2")
            codes = self.encode(descriptors.reshape(len(samples), -1))
        if not (np.isfinite(descriptors).all() and np.abs(codes).max() < 1e12):
            raise InputError("a descriptor is not finite")
        return [Glimpse(s, code, max(s.quality, 0.05)) for s, code in zip(samples, codes, strict=True)]

    def adopt(self, tracks: Sequence[Track]) -> None:
        """Give tracks that were encoded under another metric, or not at all, their codes under this one."""
        for start in range(0, len(tracks), 1024):
            batch = tracks[start : start + 1024]
            for track, code in zip(batch, self.encode(np.array([t.descriptor for t in batch])), strict=True):
                track.code, track.vector = code.copy(), None
                track.glimpses = self.glimpses([glimpse.sample for glimpse in track.glimpses])

    def vector(self, track: Track) -> Floats:
        """The track's direction from its camera's mean. A settled track keeps that of its own day's light."""
        if track.vector is None or (track.vector_stamp != self._stamp and track.points):
            track.vector, track.vector_stamp = self.directions(track.code, track), self._stamp
        return track.vector

    def directions(self, codes: Floats, track: Track) -> Floats:
        """Codes from the track's camera, as unit vectors from its mean."""
        bias = self._biases.get((track.camera, track.grey))
        return self.unit(codes - bias.mean if bias else codes, track.grey)

    def unit(self, centred: Floats, grey: bool) -> Floats:
        """Unit vectors in which colour has its fixed share, or none."""
        lengths = np.sqrt(np.square(centred) @ self._kinds.T + 1e-20)
        return np.asarray(centred * (self._shares[grey] / lengths @ self._kinds), np.float32)

    def pooled(self, tracks: Sequence[Track]) -> Look:
        views = [self._view(track) for track in tracks]
        if len(views) == 1:
            return views[0]
        weights = [view.certainty / (1 - view.certainty) for view in views]
        total = sum(weights)
        cameras: dict[str, float] = {}
        for track, weight in zip(tracks, weights, strict=True):
            cameras[track.camera] = cameras.get(track.camera, 0) + weight / total
        vectors = np.array([view.vector for view in views])
        vector = np.array(weights, np.float32) @ vectors
        vector /= sqrt(float(vector @ vector)) + 1e-10
        grey, twin = all(view.grey for view in views), max(view.twin for view in views)
        return Look(vector, min(total / (1 + total), MOST_CERTAINTY), cameras, grey, twin, views, vectors)

    def _view(self, track: Track) -> Look:
        """One track's look. Poor samples err alike, so many of them do not make a good one."""
        noise = VIEW_NOISE / max(track.quality, 0.05) ** QUALITY_POWER + SAMPLE_NOISE / track.weight
        vector = self.vector(track)
        return Look(vector, 1 / (1 + noise), {track.camera: 1}, track.grey, track.twin, (), vector[None])

    def similarity(self, a: Look, b: Look) -> float:
        if a.grey == b.grey:
            return float(a.vector @ b.vector)
        x, y = a.vector[: self._plain_width], b.vector[: self._plain_width]
        return float(x @ y) / sqrt(float(x @ x) * float(y @ y) + 1e-20)

    def evidence(self, a: Look, b: Look) -> float:
        odds = self._odds(a, b)
        if a.views and b.views and HOPELESS_ODDS < odds < SURE_FOR:
            # From behind, someone may resemble only one of their earlier views.
            similarities = a.vectors @ b.vectors.T
            row, column = divmod(int(similarities.argmax()), len(b.vectors))
            closest = self._odds(a.views[row], b.views[column])
            odds = max(odds, closest - CHOICE_COST * log(similarities.size))
        if odds <= 0 or (twin := max(a.twin, b.twin)) <= TWIN_ODDS:
            return odds
        return max(odds - TWIN_DISCOUNT * (twin - TWIN_ODDS), min(odds, UNIFORM_ODDS))

    def _odds(self, a: Look, b: Look) -> float:
        expected, one_camera = _expected(a, b)
        return log_odds(self.similarity(a, b), min(self._constancy * expected, MOST_EXPECTED), one_camera)

    def learn(self, a: Look, b: Look, belief: float) -> None:
        """Take two looks that are one person with this probability. Some sites show people more constantly."""
        if belief > 0.9 and (expected := _expected(a, b)[0]) > 0.4:
            self._matches = min(self._matches + 1, MOST_MATCHES)
            self._constancy += (self.similarity(a, b) / expected - self._constancy) / self._matches

    def share_twins(self, track: Track, others: Iterable[Look]) -> None:
        """Someone who looks just like those in uniform is in uniform too, even when seen alone."""
        for other in others:
            if other.twin > max(track.twin, TWIN_ODDS):
                track.twin = max(track.twin, min(other.twin, _twinship(float(self.vector(track) @ other.vector))))

    def find_twins(self, tracks: Sequence[Track]) -> None:
        """Note how alike those are who stand apart in one picture, as staff in one uniform do."""
        tracks = [track for track in tracks if track.weight >= LEAST_TWIN_WEIGHT]
        if len(tracks) < 2:
            return
        vectors, boxes = np.array([self.vector(t) for t in tracks]), np.array([t.stop.box for t in tracks])
        similarity = np.where(shared_areas(boxes, boxes) > 0, 0, vectors @ vectors.T)
        for track, most in zip(tracks, similarity.max(axis=1).tolist(), strict=True):
            track.twin = max(track.twin, _twinship(most))

    def notice(self, track: Track) -> None:
        """Let the track's person count, once, toward its camera's bias."""
        bias = self._biases.setdefault((track.camera, track.grey), _Bias())
        bias.people.pop(track.person, None)
        bias.people[track.person] = track.code
        if len(bias.people) > BIAS_PEOPLE:
            del bias.people[next(iter(bias.people))]
        bias.stale = True

    def drop(self, person: int, camera: str, *, remember: bool) -> None:
        """Take a person out of a camera's bias, or only into the anonymous mean of those who were there with others."""
        for bias in (self._biases.get((camera, grey)) for grey in (False, True)):
            if bias and (code := bias.people.pop(person, None)) is not None:
                bias.stale = True
                if remember and len(bias.people) >= LEAST_COMPANY:
                    bias.former_count = min(bias.former_count + 1, BIAS_PEOPLE)
                    bias.former = bias.former + (code - bias.former) / bias.former_count

    def refresh(self) -> None:
        self._stamp += 1
        for bias in self._biases.values():
            if bias.stale:
                former = min(bias.former_count, BIAS_PEOPLE - len(bias.people))
                total = sum(bias.people.values(), former * bias.former)
                bias.mean = total / (len(bias.people) + former + BIAS_DOUBT)
                bias.stale = False

    def lasting_bias(self, lighting: Lighting) -> tuple[float, Floats] | None:
        """The number and the mean of those who have left the gallery, if they are enough to be anonymous."""
        bias = self._biases.get(lighting)
        enough = bias and bias.former_count >= LEAST_ANONYMOUS_PEOPLE
        return (bias.former_count, np.asarray(bias.former)) if bias and enough else None

    def restore_bias(self, lighting: Lighting, count: float, mean: Floats) -> None:
        self._biases[lighting] = _Bias(former=mean, former_count=count, stale=True)


def _twinship(similarity: float) -> float:
    return log_odds(similarity, TWIN_SIMILARITY, one_camera=1)


def _expected(a: Look, b: Look) -> tuple[float, float]:
    """Their usual similarity if they are one person, and how far they are from one camera, 0 to 1."""
    one_camera = sum(share * b.cameras.get(camera, 0) for camera, share in a.cameras.items())
    agreement = ACROSS_CAMERAS + one_camera * (IN_ONE_CAMERA - ACROSS_CAMERAS)
    return agreement * sqrt(a.certainty * b.certainty) * (GREY_TO_COLOUR if a.grey != b.grey else 1), one_camera


def log_odds(similarity: float, expected: float, one_camera: float) -> float:
    """The ratio of two Gaussians: strangers' similarity is near 0, and one person's near `expected`."""
    spread = SPREAD + one_camera * (SPREAD_IN_ONE_CAMERA - SPREAD)
    odds = expected * (similarity - expected / 2) / spread**2
    knee = SURE_FOR if odds > 0 else SURE_AGAINST
    return knee * asinh(odds / knee)


def _root(cross: Floats, codes: slice) -> Floats:
    """R with R·Rᵀ equal to the positive part of one feature's block of the metric."""
    weights, axes = np.linalg.eigh(cross[codes, codes].astype(np.float64))
    root = np.zeros((len(cross), len(weights)), np.float32)
    root[codes] = (axes * np.sqrt(np.maximum(weights, 0))) @ axes.T
    return root
