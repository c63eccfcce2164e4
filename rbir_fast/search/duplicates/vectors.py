"""Copies among vectors that were made elsewhere, and have no picture."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rbir_fast.model.request import Request
from rbir_fast.search.duplicates.values import Group, Kind
from rbir_fast.search.rankings import ByCosine
from rbir_fast.store.view import View

_AT_ONCE = 8


def near_vectors(
    view: View,
    positions: Sequence[int],
    digests: Sequence[bytes | None],
    likeness: float,
    progress: Callable[[int, int], None],
) -> Iterator[Group]:
    """Equal vectors are identical. Those whose cosine reaches `likeness` are only similar."""
    twins: dict[bytes | int, list[int]] = {}
    for number, digest in enumerate(digests):
        twins.setdefault(digest or number, []).append(number)
    numbers, table = {positions[some[0]]: some for some in twins.values()}, view.table
    free = np.zeros(len(table.rows), bool)
    free[list(numbers)] = True
    request = Request(id="any", max_distance=1 - likeness)
    for done, (position, own) in enumerate(numbers.items(), 1):
        if free[position]:
            free[position], similar = False, list[int]()
            ranking = ByCosine(table.embeddings[position], table.keys[position])
            while Kind.least_for(likeness) <= Kind.SIMILAR:
                near = ranking.best(view, request, free, _AT_ONCE + len(similar))[1]
                if not len(near):
                    break
                free[near] = False
                similar += [number for other in near.tolist() for number in numbers[other]]
            if len(own) + len(similar) > 1:
                yield Group(own + similar, ["identical"] * len(own) + ["similar"] * len(similar))
        progress(done, len(numbers))
