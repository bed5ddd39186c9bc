"""Colour, texture and shape by part of the body, after Boom et al. 2014, section 5.4.1."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import cv2
import numpy as np
from scipy.special import entr

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.species.pose import POSED, posed

_MIDDLE = POSED // 2
_END = POSED * 2 // 5  # The length of the head, and of the tail.
_PARTS: dict[str, Any] = {
    "whole": np.s_[:, :],
    "head": np.s_[:, -_END:],
    "tail": np.s_[:, :_END],
    "top": np.s_[:_MIDDLE],
    "bottom": np.s_[_MIDDLE:],
}
_COLOUR_BINS = 11
_DARK_LIFT = 8  # Added to every channel, so that ratios of colours are defined for black too.
_CONTRAST_FLOOR = 6  # Added to the spread of grey, so that the noise on a plain fish is not stretched into texture.
_GREY_LEVELS = 8
_LEVELS_A_DEVIATION = 2
_CO_OCCURRENCE_STEPS = (1, 3)
_GABOR_SIZE = (11, 11)
_GABOR_WAVELENGTHS = (4, 7, 11)
_GABOR_DIRECTIONS = 4
_GRADIENT_CELLS = 4  # Across and down.
_GRADIENT_DIRECTIONS = 6
_OUTLINE_POINTS = 64
_HARMONICS = 7


def describe(crop: Pixels, context: float) -> dict[str, Floats]:
    """By kind of feature. Forward selection takes or leaves each kind whole. Trained models rely on this order."""
    rgb, mask = posed(crop, context)
    fish = mask > 0
    grey = _standardised(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), mask)
    levels = (grey * _LEVELS_A_DEVIATION + _GREY_LEVELS / 2).clip(0, _GREY_LEVELS - 1).astype(int)
    gabor_energies = _gabor_energies(grey)
    colours = dict(_colours(rgb, crop))

    kinds = {}
    for part, where in _PARTS.items():
        own = fish[where]
        for name, shares in colours.items():
            kinds[f"{name} {part}"] = _histogram(shares[where][own])
        kinds[f"co-occurrence {part}"] = _co_occurrence(levels[where], own)
        kinds[f"gabor {part}"] = np.sqrt(gabor_energies[where][own].sum(0) / max(own.sum(), 1))
    kinds["gradients"] = _gradients(grey, cv2.dilate(mask, np.ones((5, 5), np.uint8)))
    part_shares = [fish[where].sum() / max(fish.sum(), 1) for where in _PARTS.values()]
    kinds["areas"] = np.array([fish.mean(), *part_shares])
    kinds["moments"] = _moments(mask)
    kinds["fourier"] = _fourier(mask)
    return kinds


def as_row(kinds: dict[str, Floats]) -> Floats:
    return np.concatenate(list(kinds.values()), dtype=np.float32)


def _standardised(grey: Floats, mask: Pixels) -> Floats:
    """In standard deviations from the fish's mean."""
    mean, spread = cv2.meanStdDev(grey, mask=mask)
    return np.asarray((grey - mean.item()) / (spread.item() + _CONTRAST_FLOOR))


def _colours(rgb: Pixels, crop: Pixels) -> Iterator[tuple[str, Floats]]:
    """Each is shifted and stretched to run from about 0 to 1.

    The last three are taken against the crop's mean, and so change least with the light and the water.
    """
    lifted = rgb + np.float32(_DARK_LIFT)
    yield "red", (lifted[..., 0] / lifted.sum(2) - 0.1) * 2
    yield "green", (lifted[..., 1] / lifted.sum(2) - 0.22) * 3.5
    yield "hue", cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 0] / 180
    crop_mean = np.add(cv2.mean(crop)[:3], _DARK_LIFT)
    red, green, blue = np.log(lifted / crop_mean).transpose(2, 0, 1)
    yield "lightness", 0.6 + green / 3
    yield "redness", 0.5 + (red - green)
    yield "blueness", 0.6 + (blue - green) / 1.5


def _histogram(shares: Floats) -> Floats:
    """A value is split between its two nearest bins."""
    whole, fraction = np.divmod(shares.clip(0, 0.9999) * (_COLOUR_BINS - 1), 1)
    lower_bins = whole.astype(int)
    counts = np.bincount(lower_bins, 1 - fraction, _COLOUR_BINS) + np.bincount(lower_bins + 1, fraction, _COLOUR_BINS)
    return np.asarray(np.sqrt(counts / max(len(shares), 1)))


def _co_occurrence(levels: Pixels, own: Pixels) -> Floats:
    """How the grey levels of nearby pixels go together, across the body and along it."""
    statistics = []
    for step in _CO_OCCURRENCE_STEPS:
        for grid, inside in ((levels, own), (levels.T, own.T)):
            pairs = (grid[step:] * _GREY_LEVELS + grid[:-step])[inside[step:] & inside[:-step]]
            statistics += _texture_statistics(np.bincount(pairs, minlength=_GREY_LEVELS**2) / max(len(pairs), 1))
    return np.array(statistics)


def _texture_statistics(p: Floats) -> list[Floats]:
    """The paper's twelve. `p` is the probability of each pair of grey levels, `i` and `j`."""
    i, j = np.divmod(np.arange(_GREY_LEVELS**2), _GREY_LEVELS)
    centred_i = i - p @ i
    centred_j = j - p @ j
    apart = abs(i - j)
    variance = p @ centred_i**2
    return [
        p @ apart**2,  # Contrast
        p @ (centred_i * centred_j) / (variance + 0.1),  # Correlation
        p @ p,  # Energy
        entr(p).sum(),  # Entropy
        p @ (1 / (1 + apart)),  # Homogeneity
        variance,
        p @ (1 / (1 + apart**2)),  # Inverse difference moment
        np.cbrt(p @ (centred_i + centred_j) ** 3),  # Cluster shade
        np.sqrt(p @ (centred_i + centred_j) ** 4),  # Cluster prominence
        p.max(),  # Maximum probability
        p @ (i * j),  # Autocorrelation
        p @ apart,  # Dissimilarity
    ]


def _gabor_energies(grey: Floats) -> Floats:
    """A plane for each wavelength and direction."""
    planes = [np.hypot(cv2.filter2D(grey, -1, even), cv2.filter2D(grey, -1, odd)) for even, odd in _gabor_filters()]
    return np.dstack(planes)


@cache
def _gabor_filters() -> list[tuple[Floats, Floats]]:
    """An even and an odd one for each wavelength and direction."""
    angles = np.arange(_GABOR_DIRECTIONS) * np.pi / _GABOR_DIRECTIONS
    return [
        (_gabor_filter(wavelength, angle, phase=0), _gabor_filter(wavelength, angle, phase=np.pi / 2))
        for wavelength, angle in product(_GABOR_WAVELENGTHS, angles)
    ]


def _gabor_filter(wavelength: float, angle: float, phase: float) -> Floats:
    kernel: Floats = cv2.getGaborKernel(
        _GABOR_SIZE, sigma=wavelength / 3, theta=angle, lambd=wavelength, gamma=1, psi=phase, ktype=cv2.CV_32F
    )
    return np.asarray(kernel - kernel.mean())


def _gradients(grey: Floats, mask: Pixels) -> Floats:
    """A histogram of the edges' directions in each cell of a grid."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    bands = np.arange(POSED) * _GRADIENT_CELLS // POSED
    cells = bands[:, None] * _GRADIENT_CELLS + bands
    directions = (angle * _GRADIENT_DIRECTIONS / np.pi + 0.5).astype(int) % _GRADIENT_DIRECTIONS
    bins = cells * _GRADIENT_DIRECTIONS + directions
    counts = np.bincount(bins.ravel(), (strength * mask).ravel(), _GRADIENT_CELLS**2 * _GRADIENT_DIRECTIONS)
    return np.asarray(np.sqrt(counts / (counts.sum() + 1e-6)))


def _moments(mask: Pixels) -> Floats:
    """Hu's seven invariants, and the first two affine ones of Flusser and Suk."""
    moments = cv2.moments(mask, binaryImage=True)
    n20, n11, n02 = (moments[name] for name in ("nu20", "nu11", "nu02"))
    n30, n21, n12, n03 = (moments[name] for name in ("nu30", "nu21", "nu12", "nu03"))
    first_affine = n20 * n02 - n11**2
    second_affine = (n30 * n03 - n21 * n12) ** 2 - 4 * (n30 * n12 - n21**2) * (n21 * n03 - n12**2)
    invariants = np.append(cv2.HuMoments(moments), (first_affine, second_affine))
    return np.asarray(np.log(abs(invariants) + 1e-14))


def _fourier(mask: Pixels) -> Floats:
    """The outline's first harmonics, over the largest. Its points are taken as complex numbers."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = np.zeros(1)
    if contours:
        x, y = max(contours, key=len).reshape(-1, 2).T
        outline = x + 1j * y
    spaced = outline[np.arange(_OUTLINE_POINTS) * len(outline) // _OUTLINE_POINTS]
    spectrum = abs(np.fft.fft(spaced))
    sizes = np.concatenate([spectrum[-_HARMONICS:], spectrum[1 : _HARMONICS + 1]])
    return np.asarray(np.sqrt(sizes / (sizes.max() + 1e-6)))
