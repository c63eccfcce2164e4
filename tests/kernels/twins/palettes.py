"""Slow and obvious versions of the distances between palettes."""

import itertools

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from scipy.stats import norm

from tests.kernels.twins.quantise import luv


def points(palette, step=1):
    return luv(np.array([colour.rgb for colour in palette.colours]) // step * step)


def shares(palette):
    return np.array([colour.share for colour in palette.colours])


def emd(query, other):
    """Ship all the query's colours, into room that is larger by the share that it leaves open."""
    supplies = shares(query) / shares(query).sum()
    room = shares(other) / shares(other).sum() * (1 + query.rest / shares(query).sum())
    per_source = np.kron(np.eye(len(supplies)), np.ones(len(room)))
    per_sink = np.tile(np.eye(len(room)), len(supplies))
    costs = cdist(points(query), points(other)).ravel()
    return linprog(costs, per_sink, room + 1e-9, per_source, supplies).fun


def mpeg7(first, second, variances, coherency):
    own, other = _quantised(first), _quantised(second)
    if variances:
        distance = _overlap(own, own) + _overlap(other, other) - 2 * _overlap(own, other)
    else:
        squared = sum(p * p for p, _, _ in own + other)
        for (p, x, _), (q, y, _) in itertools.product(own, other):
            apart = np.linalg.norm(x - y) / np.sqrt(255)
            squared -= 2 * p * q * (1 - apart / 1.2) if apart < 1 else 0
        distance = np.sqrt(abs(squared))
    if coherency and first.coherency and second.coherency:
        gap = abs(_coherency_code(first.coherency) - _coherency_code(second.coherency)) / 31
        distance *= 0.4 + 0.6 * gap if variances else 0.7 + 0.3 * gap
    return distance


def _quantised(palette):
    codes = np.floor(31.99999 * shares(palette))
    weights = (codes + 0.5) / (codes + 0.5)[codes > 0].sum()
    spreads = [np.where(colour.varied, 90, 60) for colour in palette.colours]
    return list(itertools.compress(zip(weights, points(palette, 8), spreads, strict=True), codes))


def _overlap(own, other):
    pairs = itertools.product(own, other)
    return sum(p * q * norm.pdf(x, y, np.sqrt(u + v)).prod() for (p, x, u), (q, y, v) in pairs)


def _coherency_code(coherency):
    return 1 if coherency < 0.7 else 2 + round(29 * (coherency - 0.7) / 0.3)
