"""Training the default classifier, from three kinds of label.

A sample or a Stanford class says what one region is. A Corel keyword says only that some region
of the image shows a concept, and is often left out where it would be true. A teacher, which is
the finished "deep" network, gives an opinion on every region.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

import rbir_fast as rbir
from bench.concepts import data
from bench.concepts.data import KEYWORDS, WORDS
from rbir_fast.concepts.network import Network
from rbir_fast.kernels.labelling import UNIT, region_features
from rbir_fast.kernels.regions import AREA, WHOLE

CLASSES = len(WORDS) + 1
# The chance that Corel gives the keyword to an image which the concept fills.
TAGGED = {"grass": 0.7, "forest": 0.7, "sky": 0.8, "sea": 0.9, "sand": 0.8}
_PURE = 0.7  # The share of a Stanford region that one class must cover.


@dataclass(frozen=True)
class Recipe:
    """Attributes:
    views: How many versions of each image are described, the original included.
    none_bias: Added to the output for None, after training.
    context: Whether the network sees the image's key, or the region alone.
    """

    steps: int
    views: int
    key_dropout: float
    region_dropout: float
    none_bias: float
    hidden: int = 128
    decay: float = 0.05
    samples: float = 2.0
    scenes: float = 0.5
    keywords: float = 1.0
    teacher: float = 2.0
    context: bool = True


# Chosen with `python -m bench.concepts.train --validate`, which sees no test data.
RECIPES = {
    "deep": Recipe(steps=600, views=1, key_dropout=0.7, region_dropout=0.25, none_bias=-0.4),
    "fast": Recipe(steps=1500, views=6, key_dropout=0.6, region_dropout=0.2, none_bias=-0.4),
}


@dataclass(frozen=True)
class View:
    """A training image, or a mirrored or cropped copy.

    Attributes:
        overlaps: (regions, regions of the original): the share of each that came from each.
    """

    path: str
    signature: rbir.Signature
    overlaps: np.ndarray


def views_of(signatures, count):
    """Return `count` views of each image. Each is segmented afresh, which is the point of them."""
    random, views = np.random.default_rng(0), []
    for path, original in signatures.items():
        regions = len(original.vectors)
        views.append(View(path, original, np.eye(regions)))
        for number in range(1, count):
            picture = rbir.preview(path, 256)
            labels = Image.fromarray(original.labels).resize(picture.size, Image.NEAREST)
            kept = np.array(picture.size) * (1 if number == 1 else random.uniform(0.7, 0.95))
            corner = random.uniform(0, picture.size - kept)
            pair = [one.crop((*corner, *(corner + kept))) for one in (picture, labels)]
            picture, labels = [ImageOps.mirror(one) if number % 2 else one for one in pair]
            signature = rbir.describe(picture, original.descriptor)
            overlaps = data.shares(signature, np.asarray(labels), regions + 1)[:, :regions]
            views.append(View(path, signature, overlaps))
    return views


def opinions(network, signatures):
    """Return a network's probabilities for the regions of each image."""
    key_weights, region_weights, hidden_offset, output_weights, output_offset = network.layers
    found = {}
    for path, signature in signatures.items():
        features = region_features(signature.vectors, signature.geometry)
        hidden = features @ region_weights.T + key_weights @ (signature.key / UNIT) + hidden_offset
        odds = np.exp(hidden.clip(0) @ output_weights.T + output_offset)[:, :CLASSES]
        found[path] = odds / odds.sum(axis=1, keepdims=True)
    return found


def train(split, signatures, views, recipe, teacher=None):
    """Return a network fitted to a split. `teacher` holds `opinions` of the same images."""
    import torch
    from torch.nn import functional

    paths = set(split.paths)
    views = [view for view in views if view.path in paths]
    keys = torch.tensor(np.stack([v.signature.key for v in views]) / UNIT, dtype=torch.float32)
    counts = np.array([len(view.overlaps) for view in views])
    starts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(views)), counts)
    vectors, geometry = (
        np.concatenate([getattr(view.signature, part) for view in views])
        for part in ("vectors", "geometry")
    )
    features = torch.from_numpy(region_features(vectors, geometry))
    areas = torch.tensor(geometry[:, AREA] / WHOLE, dtype=torch.float32)

    def labelled(targets):
        """Return the regions that mostly came from labelled ones, and their labels."""
        unknown = [np.zeros((count, CLASSES)) for count in counts]
        moved = np.concatenate(
            [
                view.overlaps @ targets[view.path] if view.path in targets else nothing
                for view, nothing in zip(views, unknown, strict=True)
            ]
        )
        rows = np.flatnonzero(moved.sum(axis=1) > 0.5)
        moved = moved[rows] / moved[rows].sum(axis=1, keepdims=True)
        return rows, torch.tensor(moved, dtype=torch.float32)

    sources = [
        (recipe.samples, 64, *labelled(_sample_targets(split, signatures))),
        (recipe.scenes, 64, *labelled(_scene_targets(split, signatures))),
    ]
    if teacher:
        sources.append((recipe.teacher, 256, *labelled(teacher)))
    keywords = {photograph.path: set(photograph.words374) for photograph in split.photographs}
    tagged = np.array([number for number, view in enumerate(views) if view.path in keywords])
    tags = torch.tensor(
        [
            [float(bool(keywords.get(v.path, set()) & KEYWORDS.get(w, set()))) for w in WORDS]
            for v in views
        ]
    )
    rates = torch.tensor([TAGGED.get(word, 0.95) for word in WORDS])

    torch.manual_seed(0)
    random = np.random.default_rng(0)
    of_key = torch.nn.Linear(keys.shape[1], recipe.hidden, bias=False)
    of_region = torch.nn.Linear(features.shape[1], recipe.hidden)
    output = torch.nn.Linear(recipe.hidden, CLASSES)
    parameters = [p for layer in (of_key, of_region, output) for p in layer.parameters()]
    optimiser = torch.optim.AdamW(parameters, weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=recipe.steps)
    # Drawing masks is slower than the arithmetic, so each step takes a window of these.
    key_masks = functional.dropout(torch.ones(8192, keys.shape[1]), recipe.key_dropout)
    key_masks *= recipe.context
    region_masks = functional.dropout(torch.ones(8192, features.shape[1]), recipe.region_dropout)
    hidden_masks = functional.dropout(torch.ones(8192, recipe.hidden), 0.3)

    def dropped(values, masks):
        return values * masks[random.integers(len(masks) - len(values)) :][: len(values)]

    def predict(rows, from_keys):
        hidden = of_region(dropped(features[rows], region_masks)) + from_keys
        return output(dropped(hidden.relu(), hidden_masks))

    def keyword_loss():
        """The chance of a keyword follows the score by which a keyword search ranks."""
        images = random.choice(tagged, 64)
        present = np.arange(counts[images].max()) < counts[images, None]
        image, region = np.nonzero(present)
        rows = starts[images][image] + region
        chances = predict(rows, of_key(dropped(keys[images], key_masks))[image]).softmax(1)[:, 1:]
        padded = torch.zeros(*present.shape, len(WORDS))
        best = padded.index_put((torch.tensor(image), torch.tensor(region)), chances).amax(1)
        area = torch.zeros_like(best).index_add(0, torch.tensor(image), chances * areas[rows, None])
        expected = 0.005 + rates * best * (area + 1e-6) ** 0.25
        return functional.binary_cross_entropy(expected, tags[images], reduction="sum") / 64

    for _ in range(recipe.steps):
        loss = recipe.keywords * keyword_loss()
        for weight, size, rows, targets in sources:
            chosen = random.integers(len(rows), size=size)
            from_keys = of_key(dropped(keys[owners[rows[chosen]]], key_masks))
            loss += weight * functional.cross_entropy(
                predict(rows[chosen], from_keys), targets[chosen]
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    arrays = [parameter.detach().numpy() for parameter in parameters]
    arrays[0] *= recipe.context
    arrays[-1][0] += recipe.none_bias
    return Network.of(WORDS, *arrays)


def _sample_targets(split, signatures):
    targets = {}
    for sample in split.samples:
        signature = signatures[sample.path]
        own = targets.setdefault(sample.path, np.zeros((len(signature.vectors), CLASSES)))
        own[sample.region(signature), WORDS.index(sample.concept) + 1] = 1
    return targets


def _scene_targets(split, signatures):
    targets = {}
    for scene in split.scenes:
        shares = data.shares(signatures[scene], data.stanford_classes(scene), CLASSES + 1)
        targets[scene] = (shares[:, :CLASSES] >= _PURE).astype(float)
    return targets
