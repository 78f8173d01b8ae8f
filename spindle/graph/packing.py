"""Discs side by side, with related ones near each other. Points are complex numbers."""

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
Lengths = NDArray[np.float64]

_ASPECT = 1.4  # of the whole, since screens are wide
_FEW = 20  # discs; so few pack well or badly by luck, so several ways are tried
_STRETCHES = (1.1, 1.4, 1.8, 2.4)
_BEARINGS = np.exp(2j * np.pi * np.arange(48) / 48)
_ANCHORS = 60  # the discs placed last, which are the rim; farther in there is no room left
_KINSHIP = 0.6  # how much lying near related discs counts, beside lying near the middle


def packed(radii: Lengths, ties: NDArray[np.float64]) -> Points:
    """Their centres. `ties` is a symmetric matrix."""
    if len(radii) > _FEW:
        return _in_turn(radii, ties, _ASPECT)

    def waste(centres: Points) -> float:
        width, height = (np.ptp([c - radii, c + radii]) for c in (centres.real, centres.imag))
        tie_length = (np.abs(centres[:, None] - centres) * ties).sum() / (ties.sum() or 1)
        return float(max(width / _ASPECT, height) + _KINSHIP * tie_length)

    orders = [np.argsort(-key, kind="stable") for key in (radii, ties.sum(axis=1))]
    tries = [
        _in_turn(radii[order], ties[np.ix_(order, order)], stretch)[np.argsort(order)]
        for order in orders
        for stretch in _STRETCHES
    ]
    return min(tries, key=waste)


def _in_turn(radii: Lengths, ties: NDArray[np.float64], stretch: float) -> Points:
    """Each disc takes the best free place that touches an earlier one, so none can overlap."""
    centres = np.zeros(len(radii), complex)
    for new in range(1, len(radii)):
        placed, gaps, pulls = centres[:new], radii[:new] + radii[new], ties[new, :new]
        touching = placed[-_ANCHORS:, None] + gaps[-_ANCHORS:, None] * _BEARINGS
        places = np.append(touching, (placed.real + gaps).max())  # the last is always free
        distances = np.abs(places[:, None] - placed)
        cost = np.hypot(places.real / stretch, places.imag)
        if pulls.any():
            cost = cost + _KINSHIP * (distances * pulls).sum(axis=1) / pulls.sum()
        free = (distances >= gaps - 1e-6).all(axis=1)
        centres[new] = places[free][cost[free].argmin()]
    return centres


def spaced(points: Points, radii: Lengths) -> Points:
    """Small discs, nudged until they hardly overlap."""
    points = points.copy()
    for _ in range(4):
        near = np.abs(points[:, None] - points) < 5 * radii.max()
        ones, others = np.nonzero(np.triu(near, 1))
        gaps = radii[ones] + radii[others]
        for _ in range(12):
            offsets = points[ones] - points[others] + 1e-9  # never 0, since it is divided by
            pushes = offsets * np.maximum(gaps / np.abs(offsets) - 1, 0) / 2
            np.add.at(points, ones, pushes)
            np.add.at(points, others, -pushes)
    return points


def middle(points: Points) -> complex:
    """The centre of the smallest circle around them, nearly."""
    centre = complex(points.mean())
    for step in range(2, 60):
        centre += (points[np.abs(points - centre).argmax()] - centre) / step
    return centre
