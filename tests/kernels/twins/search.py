import numpy as np
import ot
from scipy.spatial.distance import cdist


def transport_cost(costs, supplies, capacities):
    """Return POT's cost per unit. A source that ships for nothing takes up any spare room."""
    supplies = np.append(supplies, capacities.sum() - supplies.sum())
    costs = np.vstack([costs, np.zeros(len(capacities))])
    total = capacities.sum()
    cost, log = ot.emd2(supplies / total, capacities / total, costs, log=True)
    assert log["warning"] is None
    return cost * total / supplies[:-1].sum()


def image_distance(example, image, partial):
    """An image is its context, its region vectors and their areas."""
    (context, vectors, areas), (other_context, other_vectors, other_areas) = example, image
    costs, masses = cdist(vectors, other_vectors), areas / areas.sum()
    if partial:
        return masses @ costs.min(axis=1)
    between_contexts = np.linalg.norm(context.astype(float) - other_context)
    return between_contexts + ot.emd2(masses, other_areas / other_areas.sum(), costs)


def nearest(key, keys, rows, size):
    squares = np.square(keys.astype(int) - key).sum(axis=1)
    return sorted(rows, key=lambda row: (squares[row], row))[:size]


def concept_score(concepts, geometry, label, third):
    """Score one image. `third` is 0, 1, 2 or None."""
    found = [
        (max(confidence, 1) / 256, area / 65535)
        for (word, confidence), (area, *_, y) in zip(
            concepts.tolist(), geometry.tolist(), strict=True
        )
        if word == label and third in (None, int(y / 65536 * 3))
    ]
    best = max((confidence for confidence, _ in found), default=0)
    return best * sum(confidence * area for confidence, area in found) ** 0.25
