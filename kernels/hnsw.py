"""A hierarchical navigable small world graph (Malkov and Yashunin 2018) over 8-bit keys.

A node is a key's position. Layer l holds the nodes that are multiples of 16^l, so node 0 is on all
of them, and nothing has to map a node to its row. `links` has a row of neighbours for each node
of each layer, ended by -1, and layer l starts at row layers[l].

Nodes are added in rounds, each of which has two phases that threads can share: the new nodes link
out, and then their neighbours link back. A distance and a node are packed in one integer, which
orders them.
"""

import numpy as np

from .arrays import I8, I32, I64, Bool
from .distance import prefetch, squared_distance
from .jit import inlined, int64, kernel, tight

DEGREE, THINNING = 64, 16
_NEW_LINKS, _BITS_PER_LAYER = 32, 4
_NODE = 2**32 - 1


@kernel
def search(
    key: I8, keys: I8, links: I32, layers: I64, twins: I32, allowed: Bool, breadth: int, budget: int
) -> I64:
    """Return up to `breadth` allowed positions near a key, or none past `budget` distances.

    `twins` gives, for each position, the next with the same key, or -1.
    """
    entry = _descend(key, keys, links, layers, int64(0), twins.size)
    seen, best = np.zeros(twins.size // 64 + 1, np.int64), np.empty(breadth + 1, np.int64)
    frontier = np.empty(min(budget, 8192 + 16 * breadth) + DEGREE, np.int64)
    count = _explore(
        key, keys, links, int64(0), entry, twins, allowed, budget, seen, frontier, best
    )
    positions, found = np.empty(breadth, np.int64), 0
    for packed in best[:count]:
        position = packed & _NODE
        while position >= 0 and found < breadth:
            positions[found] = position
            found += allowed[position]
            position = twins[position]
    return positions[:found]


@kernel
def link_out(
    keys: I8, links: I32, layers: I64, new: I64, breadth: int, workers: int, share: int
) -> None:
    """Give one worker's share of the new nodes their links, to earlier nodes and to one another."""
    seen, best = np.empty(len(keys) // 64 + 1, np.int64), np.empty(breadth + 1, np.int64)
    frontier = np.empty(8192 + 16 * breadth, np.int64)
    no_twins, everything = np.empty(0, np.int32), np.empty(0, np.bool_)
    for node in new[share::workers]:
        key = keys[node]
        for layer in range(_top(node, layers) + 1 if node else 0):
            own, shift = links[layers[layer] :], _BITS_PER_LAYER * layer
            entry = _descend(key, keys, links, layers, layer, new[0])
            seen[: new[0] // 64 + 1] = 0
            count = _explore(
                key, keys, own, shift, entry, no_twins, everything, _NODE, seen, frontier, best
            )
            for other in new:
                if other != node and _top(other, layers) >= layer:
                    count = _insert(best, count, _packed(key, keys, other))
            _choose(keys, best[:count], own[node >> shift], int64(_NEW_LINKS))


@kernel
def link_back(
    keys: I8, links: I32, layers: I64, new: I64, _breadth: int, workers: int, share: int
) -> None:
    """Link one worker's share of the earlier nodes to the new ones that link to them."""
    rivals = np.empty(DEGREE + 2, np.int64)
    for node in new:
        for layer in range(_top(node, layers) + 1):
            own, shift = links[layers[layer] :], _BITS_PER_LAYER * layer
            for other in own[node >> shift]:
                if 0 <= other < new[0] and other % workers == share:
                    _link(keys, int64(other), own[other >> shift], node, rivals)


@kernel
def hash_rows(keys: I8) -> I64:
    hashes = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        total = 0
        for value in keys[row]:
            total = (total + value) * 0x2545F4914F6CDD1D + (total >> 29)
        hashes[row] = total
    return hashes


@tight
def _top(node: int, layers: I64) -> int:
    layer = 0
    while layer < layers.size - 2 and node % (THINNING << _BITS_PER_LAYER * layer) == 0:
        layer += 1
    return layer


@inlined
def _packed(key: I8, keys: I8, node: int) -> int:
    return int64(squared_distance(key, keys[node])) << 32 | node


@tight
def _descend(key: I8, keys: I8, links: I32, layers: I64, down_to: int, below: int) -> int:
    """Go greedily through the layers above one, among the nodes `below` a limit."""
    best = _packed(key, keys, int64(0))
    for layer in range(layers.size - 2, down_to, -1):
        before = -1
        while best != before:
            before = best
            neighbours = links[layers[layer] + ((best & _NODE) >> _BITS_PER_LAYER * layer)]
            for other in neighbours:
                if 0 <= other < below:
                    prefetch(keys[other])
            for other in neighbours:
                if 0 <= other < below:
                    best = min(best, _packed(key, keys, int64(other)))
    return best


@tight
def _explore(
    key: I8,
    keys: I8,
    links: I32,
    shift: int,
    entry: int,
    twins: I32,
    allowed: Bool,
    budget: int,
    seen: I64,
    frontier: I64,
    best: I64,
) -> int:
    """Search one layer best first. Fill `best` in order, and return how many it holds.

    Nodes that are not allowed lead on, but are not kept. An empty `allowed` allows all.
    """
    first, waiting, count = entry & _NODE, _push(frontier, int64(0), entry), int64(0)
    seen[first >> 6] |= 1 << (first & 63)
    if _passes(first, twins, allowed):
        count = _insert(best, count, entry)
    fresh, room = frontier[-DEGREE:], frontier.size - 2 * DEGREE
    while waiting and (count < best.size - 1 or frontier[0] <= best[count - 1]):
        if budget < 0 or waiting > room:
            return count * (allowed.size == 0)
        node, waiting, unseen = frontier[0] & _NODE, _pop(frontier, waiting), 0
        for other in links[node >> shift]:
            if other < 0:
                break
            word, bit = np.uint64(other >> 6), 1 << (other & 63)
            fresh[unseen] = other
            unseen += seen[word] & bit == 0
            seen[word] |= bit
        # Asking for all the keys at once lets their cache misses overlap.
        for number in range(unseen):
            prefetch(keys[fresh[number]])
        budget -= unseen
        for number in range(unseen):
            packed = _packed(key, keys, fresh[number])
            if count < best.size - 1 or packed < best[count - 1]:
                prefetch(links[fresh[number] >> shift])
                waiting = _push(frontier, waiting, packed)
                if _passes(fresh[number], twins, allowed):
                    count = _insert(best, count, packed)
    return count


@inlined
def _passes(node: int, twins: I32, allowed: Bool) -> bool:
    while allowed.size and node >= 0 and not allowed[node]:
        node = int64(twins[node])
    return node >= 0


@inlined
def _insert(best: I64, count: int, packed: int) -> int:
    """Keep `best` in order. Its last place is scratch."""
    place = count
    while place and best[place - 1] > packed:
        best[place] = best[place - 1]
        place -= 1
    best[place] = packed
    return min(count + 1, best.size - 1)


@inlined
def _push(heap: I64, size: int, packed: int) -> int:
    place = size
    while place and heap[(place - 1) >> 1] > packed:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = packed
    return size + 1


@inlined
def _pop(heap: I64, size: int) -> int:
    last, place = heap[size - 1], 0
    while 2 * place + 1 < size - 1:
        child = 2 * place + 1
        child += heap[child + 1] < heap[child]
        if last <= heap[child]:
            break
        heap[place], place = heap[child], child
    heap[place] = last
    return size - 1


@tight
def _choose(keys: I8, candidates: I64, neighbours: I32, most: int) -> None:
    """Take the nearest candidates that are nearer to the node than to any taken before."""
    count = 0
    for packed in candidates:
        key, rival = keys[packed & _NODE], 0
        while rival < count and squared_distance(key, keys[neighbours[rival]]) >= packed >> 32:
            rival += 1
        if rival == count:
            neighbours[count] = packed & _NODE
            count += 1
            if count == most:
                break
    neighbours[count:] = -1


@tight
def _link(keys: I8, node: int, neighbours: I32, new: int, rivals: I64) -> None:
    for place in range(DEGREE):
        if neighbours[place] < 0:
            neighbours[place] = new
            return
    count = _insert(rivals, int64(0), _packed(keys[node], keys, new))
    for other in neighbours:
        prefetch(keys[other])
    for other in neighbours:
        count = _insert(rivals, count, _packed(keys[node], keys, int64(other)))
    _choose(keys, rivals[:count], neighbours, int64(DEGREE))
