"""JSEG's last step: neighbouring regions with like class histograms become one.

JSEG merges by the distance between histograms alone. Here that distance is weighted by the mean J
along the common border, which rejoins a graded sky that the quantiser cut into bands, and by the
size of the pair, which absorbs slivers first.
"""

import numpy as np

from .arrays import F32, I32, U8
from .jit import kernel, tight

MERGE_BELOW = 0.057
DISTANCE_FLOOR = 0.3
SIZE_POWER = 0.35


@kernel
def merge_regions(labels: U8, count: int, classes: U8, colours: int, j: F32) -> U8:
    """Merge regions 1..count, cheapest adjacent pair first, and renumber from 0, largest first."""
    tallies = np.zeros((count + 1, colours + 1), np.int32)  # The last column is the area.
    lengths = np.zeros((count + 1, count + 1), np.float32)
    strengths = np.zeros((count + 1, count + 1), np.float32)
    flat = labels.reshape(-1)
    _survey(flat, labels.shape[1], classes.reshape(-1), j.reshape(-1), tallies, lengths, strengths)
    owners = np.empty(count + 1, np.int32)
    _agglomerate(tallies, lengths, strengths, np.empty_like(lengths), owners, labels.size)

    numbers = np.zeros(count + 1, np.uint8)
    for region in range(1, count + 1):
        owner = owners[region]
        for other in range(1, count + 1):
            lead = tallies[other, colours] - tallies[owner, colours]
            numbers[region] += lead > 0 or (lead == 0 and other < owner)
    merged = np.empty_like(labels)
    target = merged.reshape(-1)
    for i in range(flat.size):
        target[i] = numbers[flat[i]]
    return merged


@tight
def _survey(
    labels: U8, width: int, classes: U8, j: F32, tallies: I32, lengths: F32, strengths: F32
) -> None:
    """Count each region's classes, and each border's length and total J."""
    for i in range(labels.size):
        tallies[labels[i], classes[i]] += 1
    for tally in tallies:
        for colour in range(tally.size - 1):
            tally[-1] += tally[colour]
    for start in range(0, labels.size, width):
        for offset in (1, width):
            here, there = labels[start : start + width - (offset == 1)], labels[start + offset :]
            for x in range(min(here.size, there.size)):
                if here[x] != there[x]:
                    first, second = min(here[x], there[x]), max(here[x], there[x])
                    lengths[first, second] += 1
                    strengths[first, second] += (j[start + x] + j[start + x + offset]) / 2


@tight
def _agglomerate(
    tallies: I32, lengths: F32, strengths: F32, costs: F32, owners: I32, pixels: int
) -> None:
    """The square arrays hold each pair once, with the smaller label first."""
    count = owners.size
    for region in range(count):
        owners[region] = region
    changed = -1
    while True:
        keep, drop, least = 0, 0, MERGE_BELOW
        for first in range(1, count):
            if owners[first] != first:
                continue
            for second in range(first + 1, count):
                if lengths[first, second] == 0:
                    continue
                if changed < 0 or changed == first or changed == second:  # noqa: SIM109
                    border = strengths[first, second] / lengths[first, second]
                    costs[first, second] = _cost(tallies[first], tallies[second], border, pixels)
                if costs[first, second] < least:
                    keep, drop, least = first, second, costs[first, second]
        if keep == 0:
            return
        for column in range(tallies.shape[1]):
            tallies[keep, column] += tallies[drop, column]
            tallies[drop, column] = 0
        lengths[keep, drop] = 0
        for other in range(count):
            old, new = (min(drop, other), max(drop, other)), (min(keep, other), max(keep, other))
            lengths[new] += lengths[old]
            strengths[new] += strengths[old]
            lengths[old] = 0
            if owners[other] == drop:
                owners[other] = keep
        changed = keep


@tight
def _cost(first: I32, second: I32, border: float, pixels: int) -> float:
    squares = 0.0
    for colour in range(first.size - 1):
        squares += (first[colour] / first[-1] - second[colour] / second[-1]) ** 2
    size = first[-1] * second[-1] / ((first[-1] + second[-1]) * pixels)
    return float((np.sqrt(squares) + DISTANCE_FLOOR) * size**SIZE_POWER * border * np.sqrt(border))
