"""Finding the nearest 8-bit vectors, and a heap for the best of anything."""

import numpy as np

from .arrays import F32, I8, I32, I64, Bool
from .distance import prefetch, squared_distance
from .jit import int64, kernel, step, tight

_ONE, _GRADE_SHIFT = 127 << 23, 17
_GRADES = 31 << (23 - _GRADE_SHIFT)
_AHEAD = 8  # Rows that lie apart are asked for this long before they are read.


@step
def new_heap(size: int, limit: float) -> tuple[F32, I64]:
    """Return a max-heap of distances and their items, filled with `limit` and no item (-1)."""
    return np.full(size, limit, np.float32), np.full(size, -1, np.int64)


@tight
def replace_worst(distances: F32, items: I64, distance: float, item: int) -> None:
    """Among equal distances, the later item is the worse."""
    parent = 0
    while 2 * parent + 1 < distances.size:
        child = 2 * parent + 1
        if child + 1 < distances.size:
            right = child + 1
            child += int(_worse(distances[right], items[right], distances[child], items[child]))
        if not _worse(distances[child], items[child], distance, item):
            break
        distances[parent], items[parent] = distances[child], items[child]
        parent = child
    distances[parent], items[parent] = distance, item


@tight
def offer(distances: F32, items: I64, distance: float, item: int) -> None:
    """Put an item in the heap if it beats the worst there."""
    stored = np.float32(distance).item()
    if _worse(distances[0], items[0], stored, item):
        replace_worst(distances, items, stored, item)


@tight
def _worse(distance: float, item: int, other_distance: float, other_item: int) -> bool:
    later = bool(np.uint64(item) > np.uint64(other_item))
    return (distance > other_distance) | ((distance == other_distance) & later)


@step
def drain(distances: F32, items: I64) -> tuple[F32, I64]:
    """Sort a heap in place, best first, and return the part that holds items."""
    for end in range(distances.size - 1, 0, -1):
        distance, item = distances[end], items[end]
        distances[end], items[end] = distances[0], items[0]
        replace_worst(distances[:end], items[:end], distance, item)
    count = 0
    while count < items.size and items[count] >= 0:
        count += 1
    return distances[:count], items[:count]


@kernel
def scan(key: I8, keys: I8, allowed: Bool, start: int, size: int) -> I64:
    """Return the `size` allowed rows from `start` on that are nearest to `key`, nearest first.

    Rows are ordered by counting, so those within 1% of one another keep their own order.
    """
    passing = start + positions_in(allowed[start:])
    grades, ends = np.empty(passing.size, np.int32), np.zeros(_GRADES + 1, np.int32)
    _grade(key, keys, passing, grades, ends)
    worst = total = 0
    while worst < _GRADES and total < size:
        ends[worst], total = total, total + ends[worst]
        worst += 1
    rows = np.empty(total, np.int64)
    for row in range(grades.size):
        if grades[row] < worst:
            rows[ends[grades[row]]] = passing[row]
            ends[grades[row]] += 1
    return rows[:size]


@step
def positions_in(mask: Bool) -> I64:
    """Like `flatnonzero`, and quick over long stretches of nothing."""
    flags, count = mask.view(np.uint8), 0
    for i in range(flags.size):
        count += flags[i]
    positions, count = np.empty(count + 1, np.int64), 0
    words = flags[: flags.size & -8].view(np.int64)
    for word in range(words.size + 1):
        if word == words.size or words[word]:
            for i in range(8 * word, min(8 * word + 8, flags.size)):
                positions[np.uint64(count)] = i
                count += flags[np.uint64(i)]
    return positions[:count]


@tight
def _grade(key: I8, keys: I8, rows: I64, grades: I32, counts: I32) -> None:
    """A grade is the exponent and the first bits of the squared distance as a float."""
    ahead = _AHEAD if 2 * rows.size < len(keys) else 0
    for row in range(grades.size):
        if ahead:
            prefetch(keys[np.uint64(rows[min(row + ahead, rows.size - 1)])])
        grades[row] = squared_distance(key, keys[np.uint64(rows[row])])
    for row in range(grades.size):
        grades[row] = (np.float32(grades[row] + 1).view(np.int32) - _ONE) >> _GRADE_SHIFT
    for row in range(grades.size):
        counts[np.uint64(grades[row])] += 1


@kernel
def nearest_centres(vectors: I8, centres: I8) -> tuple[I32, I32]:
    """Return the number of each vector's nearest centre, and its squared distance from it."""
    nearest, gaps = np.empty(len(vectors), np.int32), np.empty(len(vectors), np.int32)
    _nearest_centres(vectors, centres, nearest, gaps)
    return nearest, gaps


@tight
def _nearest_centres(vectors: I8, centres: I8, nearest: I32, gaps: I32) -> None:
    for row in range(len(vectors)):
        best, least = 0, np.iinfo(np.int32).max
        for centre in range(len(centres)):
            distance = squared_distance(vectors[row], centres[centre])
            best, least = (centre, distance) if distance < least else (best, least)
        nearest[row], gaps[row] = best, least


@kernel
def probe_lists(
    parts: I8, lists: tuple[I8, I64, I8, I32], allowed: Bool, probes: int, size: int
) -> I64:
    """Return, for each part, the images of the `size` nearest regions in its nearest lists.

    `lists` holds their centres, their starts, and each member's vector and image.
    """
    centres, starts, vectors, owners = lists
    every_list = np.ones(len(centres), np.bool_)
    found, count = np.empty(len(parts) * size, np.int64), 0
    for number in range(len(parts)):
        part = parts[number]  # Iterating would lose the knowledge that a row is contiguous.
        distances, images = new_heap(size, np.inf)
        for near in scan(part, centres, every_list, int64(0), probes):
            start, end = starts[near], starts[near + 1]
            _probe(part, vectors[start:end], owners[start:end], allowed, distances, images)
        for image in images:
            found[count] = image
            count += image >= 0
    return found[:count]


@tight
def _probe(part: I8, vectors: I8, owners: I32, allowed: Bool, distances: F32, images: I64) -> None:
    for member in range(len(vectors)):
        distance = float(squared_distance(part, vectors[member]))
        if distance < distances[0] and allowed[owners[member]]:
            replace_worst(distances, images, distance, int64(owners[member]))
