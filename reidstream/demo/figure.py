"""Draws a person as rounded, tapering limbs on a skeleton that walks."""

from math import atan2, cos, pi, sin
from typing import NamedTuple

import cv2
import numpy as np

from reidstream.arrays import Floats, Image
from reidstream.demo.world import Colour, Outfit, Pose, View

STRIDE = 0.82  # Two steps, in body heights, as are all lengths here.
SHOES: Colour = (40, 36, 36)
STRIPE: Colour = (226, 230, 232)
SHIFT = 4  # Bits of a coordinate that OpenCV takes as a fraction, for smooth movement.
_HALF_CIRCLE = np.exp(1j * np.linspace(-pi / 2, pi / 2, 7))

Joint = tuple[float, float, float]  # Forward, to the left and up.


class Limb(NamedTuple):
    ends: tuple[Joint, Joint]
    radii: tuple[float, float]
    colour: Colour


def draw(image: Image, view: View, outfit: Outfit, pose: Pose) -> Floats | None:
    """Returns the left, top, right and bottom of the whole figure, or None when it is nowhere near the picture."""
    (column, _), depth = view.project(np.array([pose.x, pose.y, 1]))
    if depth < 1 or abs(column - view.size[0] / 2) > view.size[0] / 2 + 0.6 * view.focal / depth:
        return None
    forward, left = (cos(pose.heading), sin(pose.heading)), (-sin(pose.heading), cos(pose.heading))
    to_camera = np.array([view.x - pose.x, view.y - pose.y])
    limbs = _limbs(outfit, pose, float(to_camera @ forward), float(to_camera @ left))
    axes = outfit.height * np.array([(*forward, 0), (*left, 0), (0, 0, 1)])
    joints = np.array([limb.ends for limb in limbs])
    joints[..., 2] -= joints[..., 2].min() - 0.02  # The lower foot stays on the floor, so the body bobs.
    pixels, depths = view.project(joints @ axes + (pose.x, pose.y, 0))
    ends = pixels @ (1, 1j)
    radii = np.array([limb.radii for limb in limbs]) * outfit.height * view.focal / depths
    colours = np.array([limb.colour for limb in limbs], float)

    _cast_shadow(image, view, pose)
    # A narrower, brighter copy toward the light makes each limb look round.
    shaded, lit = _outlines(ends, radii), _outlines(ends - (0.2 + 0.1j) * radii, 0.68 * radii)
    layers = zip(shaded, view.tint(0.8 * colours).tolist(), lit, view.tint(colours).tolist(), strict=True)
    for outline, shade, highlight, colour in layers:
        cv2.fillConvexPoly(image, outline, shade, cv2.LINE_AA, SHIFT)
        cv2.fillConvexPoly(image, highlight, colour, cv2.LINE_AA, SHIFT)
    return np.ldexp([*shaded.min(axis=(0, 1)), *shaded.max(axis=(0, 1))], -SHIFT).astype(float)


def _limbs(outfit: Outfit, pose: Pose, front: float, left: float) -> list[Limb]:
    """From back to front, for a camera that is this far in front of the figure and to its left."""
    phase, vigour = 2 * pi * pose.walked / (STRIDE * outfit.height), min(pose.pace / 1.3, 1)
    near = 1 if left > 0 else -1
    far_phase, near_phase = phase + near * pi / 2, phase - near * pi / 2
    bag = [Limb(((-0.1, 0, 0.74), (-0.1, 0, 0.64)), (0.055, 0.062), outfit.bag)] if outfit.bag else []
    hair = [Limb(((-0.012, 0, 0.942), (-0.018, 0, 0.925)), (0.06, 0.055), outfit.hair)]
    face = [Limb(((0.012, 0, 0.922), (0.018, 0, 0.9)), (0.047, 0.04), outfit.skin)]
    from_behind = front < -0.6 * abs(left)
    return [
        *_arm(outfit, -near, far_phase, vigour),
        *([] if from_behind else bag),
        *_leg(outfit, -near, far_phase, vigour),
        *_leg(outfit, near, near_phase, vigour),
        Limb(((0, 0, 0.88), (0, 0, 0.8)), (0.024, 0.028), outfit.skin),
        *_trunk(outfit, front, left),
        *(bag + face + hair if from_behind else hair + face),
        *_arm(outfit, near, near_phase, vigour),
    ]


def _trunk(outfit: Outfit, front: float, left: float) -> list[Limb]:
    near = 1 if left > 0 else -1
    hem, flare = (0.44, 0.078) if outfit.cut == "coat" else (0.56, 0.064)
    limbs = [
        Limb(((0, 0.04 * side, 0.77), (0, 0.028 * side, hem)), (0.068, flare), outfit.top) for side in (-near, near)
    ]
    if outfit.cut == "stripes":
        # Each band runs square to the line of sight, from one edge of the body to the other.
        bearing = atan2(left, front)
        reach = 0.052 + 0.034 * abs(cos(bearing))
        x, y = -reach * sin(bearing), reach * cos(bearing)
        limbs += [Limb(((x, y, z), (-x, -y, z)), (0.014, 0.014), STRIPE) for z in (0.74, 0.67, 0.6)]
    return limbs


def _leg(outfit: Outfit, side: int, phase: float, vigour: float) -> list[Limb]:
    thigh = vigour * (0.38 * sin(phase) + 0.1)
    shin = thigh - vigour * (0.15 + 0.7 * max(0, cos(phase + 0.5)) ** 2)
    hip = (0, 0.045 * side, 0.52)
    knee = _swung(hip, thigh, 0.245)
    ankle = _swung(knee, shin, 0.245)
    return [
        Limb((hip, knee), (0.054, 0.038), outfit.legs),
        Limb((knee, ankle), (0.038, 0.026), outfit.legs),
        Limb((_swung(ankle, shin, 0.008), _swung(ankle, shin + 1.35, 0.065)), (0.024, 0.018), SHOES),
    ]


def _arm(outfit: Outfit, side: int, phase: float, vigour: float) -> list[Limb]:
    upper = -0.36 * vigour * sin(phase)
    lower = upper + 0.15 + 0.25 * vigour
    shoulder = (0, 0.108 * side, 0.79)
    elbow = _swung((0, 0.125 * side, 0.79), upper, 0.17)
    wrist = _swung(elbow, lower, 0.14)
    return [
        Limb((wrist, _swung(wrist, lower, 0.035)), (0.02, 0.021), outfit.skin),
        Limb((elbow, wrist), (0.027, 0.022), outfit.skin if outfit.cut == "tee" else outfit.top),
        Limb((shoulder, elbow), (0.036, 0.029), outfit.top),
    ]


def _swung(joint: Joint, angle: float, length: float) -> Joint:
    """The far end of a bone that hangs from the joint, swung forward by the angle."""
    return joint[0] + length * sin(angle), joint[1], joint[2] - length * cos(angle)


def _outlines(ends: np.ndarray, radii: Floats) -> np.ndarray:
    """For each pair of ends, given as complex numbers, a polygon in OpenCV's fixed point."""
    along = np.exp(1j * np.angle(ends[:, 0] - ends[:, 1]))[:, None, None]
    points = ends[..., None] + along * (radii * (1, -1))[..., None] * _HALF_CIRCLE
    return np.asarray(np.rint(points.view(float).reshape(len(ends), -1, 2) * 2**SHIFT), np.int32)


def _cast_shadow(image: Image, view: View, pose: Pose) -> None:
    pixel, depth = view.project(np.array([pose.x, pose.y, 0]))
    reach = 0.5 * view.focal / depth * np.array([1, view.z / depth])
    left, top = np.maximum(pixel - reach, 0).astype(int)
    right, bottom = np.clip(pixel + reach + 1, 0, view.size).astype(int)
    rows, columns = np.ogrid[top:bottom, left:right]
    distance = ((columns - pixel[0]) / reach[0]) ** 2 + ((rows - pixel[1]) / reach[1]) ** 2
    patch = image[top:bottom, left:right]
    patch[:] = patch * (1 - 0.35 * np.maximum(1 - distance, 0) ** 2)[..., None]
