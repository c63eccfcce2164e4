"""An overview of a collection: k-means over the images' keys."""

from sqlite3 import Connection

import numpy as np

from rbir_fast.kernels.clustering import k_means, seeds_apart
from rbir_fast.kernels.nearest import nearest_centres
from rbir_fast.model.request import Filters
from rbir_fast.search.filters import select
from rbir_fast.search.groups import Groups
from rbir_fast.store import records
from rbir_fast.store.collection import Collection
from rbir_fast.store.view import View

_SAMPLES_PER_CLUSTER, _ROUNDS = 256, 20


def clusters(collection: Collection, count: int, filters: Filters) -> Groups:
    def read(connection: Connection, view: View) -> tuple[View, dict[int, str]]:
        rows = view.table.rows[select(connection, view, filters)[0]]
        return view, records.ids_of(connection, rows.tolist())

    view, named = collection.read(read)
    if not named:
        return Groups([], collection.database.folder)
    ids, random = np.array(list(named.values()), object), np.random.default_rng(0)
    keys = view.table.keys[view.table.rows.searchsorted(list(named))]
    sample = keys[random.permutation(len(keys))[: count * _SAMPLES_PER_CLUSTER]]
    homes, gaps = nearest_centres(
        keys, k_means(sample, seeds_apart(sample, count, random), _ROUNDS)
    )
    order = np.lexsort([gaps, homes])
    groups = np.split(ids[order], np.flatnonzero(np.diff(homes[order])) + 1)
    return Groups(sorted(map(list, groups), key=len, reverse=True), collection.database.folder)
