"""Cutting a fish out of its crop with GrabCut, and laying it level with its head to the right."""

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels

POSED = 48
"""The side of a posed picture, which the fish's length nearly fills."""


_ROOM = 1.15  # The side of a posed picture, in lengths of its fish.
_LEAST_COVER = 64  # Of 255, for a resampled pixel to count as fish.

# GrabCut's first guess is a set of rings about the crop's centre. Their radii are in lengths of the fish.
_SURELY_FISH = 0.1
_PROBABLY_FISH = 0.36
_PROBABLY_WATER = 0.6
_GRABCUT_ROUNDS = 2

# An oval stands in for a fish that GrabCut cannot find.
_OVAL_RADIUS = 0.38
_OVAL_ASPECT = 1.4


def posed(crop: Pixels, context: float) -> tuple[Pixels, Pixels]:
    """The picture in RGB, and a mask of the fish."""
    mask = _cut_out(crop, context)
    points = np.argwhere(mask)[:, ::-1].astype(float)
    centre = points.mean(0)
    forward = _heading(points, centre)
    down = np.array([-forward[1], forward[0]])
    if forward[0] < 0:  # It is mirrored, so as not to end up on its back.
        down = -down
    linear = np.column_stack([forward, down]) * len(crop) / context * _ROOM / POSED
    posed_centre = np.full(2, (POSED - 1) / 2)
    to_crop = np.column_stack([linear, centre - linear @ posed_centre])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    rgb = cv2.warpAffine(crop, to_crop, (POSED, POSED), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    cover = cv2.warpAffine(mask, to_crop, (POSED, POSED), flags=flags)
    return rgb, (cover > _LEAST_COVER).astype(np.uint8)


def _heading(points: Floats, centre: Floats) -> Floats:
    """The longest axis of a fish's pixels. Its tail is its thinner end, which skews them that way."""
    longest_axis = np.linalg.eigh(np.cov(points.T)).eigenvectors[:, -1]
    skew = (((points - centre) @ longest_axis) ** 3).sum()
    return -longest_axis if skew > 0 else longest_axis


def _cut_out(crop: Pixels, context: float) -> Pixels:
    """The box's longer side is known, but not which it is, so the first guess is round."""
    axis = (np.arange(len(crop)) + 0.5) / len(crop) - 0.5
    radius = np.hypot(axis, axis[:, None]) * context
    core = radius < _SURELY_FISH
    guess = np.select(
        [core, radius < _PROBABLY_FISH, radius < _PROBABLY_WATER],
        [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD],
        default=cv2.GC_BGD,
    )
    mask = _largest_shape(_grab_cut(crop, guess.astype(np.uint8)))
    if cv2.countNonZero(mask) > 2 * np.count_nonzero(core):
        return mask
    oval = np.hypot(axis, _OVAL_ASPECT * axis[:, None]) * context < _OVAL_RADIUS
    return np.where(oval, 255, 0).astype(np.uint8)


def _grab_cut(crop: Pixels, guess: Pixels) -> Pixels:
    cv2.setRNGSeed(0)
    no_rectangle = (0, 0, 0, 0)
    labels, _, _ = cv2.grabCut(
        crop, guess, no_rectangle, np.zeros(0), np.zeros(0), _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK
    )
    return np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8)


def _largest_shape(mask: Pixels) -> Pixels:
    """With its holes filled."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea)[-1:]
    return cv2.fillPoly(np.zeros_like(mask), largest, (255,))
