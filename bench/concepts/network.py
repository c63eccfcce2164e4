"""Training the default classifier, from four kinds of label.

A sample or a Stanford class says what one region is. A Corel keyword says only that some region
of the image shows a concept, and is often left out where it would be true. A teacher, which is
the finished "deep" network, gives an opinion on every region. The pictures of `others`, and shapes
that are stuck on photographs, show no concept.
"""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageOps
from torch.nn import functional

import rbir_fast as rbir
from bench.concepts import data, others
from bench.concepts.data import KEYWORDS, WORDS
from rbir_fast.kernels.labelling import UNIT, region_features
from rbir_fast.kernels.layout import AREA, WHOLE
from rbir_fast.model.signature import block_of
from rbir_fast.words.concepts.network import Network

CLASSES = len(WORDS) + 1
# The chance that Corel gives the keyword to an image which the concept fills.
TAGGED = {"grass": 0.7, "forest": 0.7, "sky": 0.8, "sea": 0.9, "sand": 0.8}
_MISTAGGED = 0.005
_BATCH, _HIDDEN_DROPOUT = 64, 0.3
_PURE = 0.7  # The share of a region that one class must cover.


@dataclass(frozen=True)
class Recipe:
    """How a network is trained.

    Attributes:
        views: How many versions of each image are described, the original included.
        negatives: How many pictures of other things are made.
        none_bias: Added to the output for None, after training.
        samples, scenes, keywords, teacher, others: The weight of each kind of label in the loss.
        taught_by: The descriptor whose shipped network is the teacher. It has the same regions.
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
    others: float = 5.0
    negatives: int = 0
    taught_by: str | None = None
    context: bool = True


# Chosen with `python -m bench.concepts.train --validate`, which sees no test data.
RECIPES = {
    "deep": Recipe(steps=600, views=1, key_dropout=0.7, region_dropout=0.25, none_bias=-0.4),
    "fast": Recipe(
        steps=1500,
        views=6,
        key_dropout=0.6,
        region_dropout=0.2,
        none_bias=0.4,
        negatives=9000,
        taught_by="deep",
    ),
}


@dataclass(frozen=True)
class View:
    """A training image, or a mirrored, cropped or defaced copy.

    Attributes:
        overlaps: (regions, regions of the original): the share of each that came from each.
        foreign: The share of each region that is known to show no concept.
    """

    path: str
    signature: rbir.Signature
    overlaps: np.ndarray
    foreign: np.ndarray | float = 0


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


def other_views(descriptor, split, signatures, count):
    """Return `count` views of other things, and a third as many of photographs with a shape on."""
    random, views = np.random.default_rng(0), []
    places = others.built_places(split.photographs, set().union(*KEYWORDS.values()))
    for path, picture in others.for_training(places, count):
        signature = rbir.describe(picture, descriptor)
        views.append(View(path, signature, np.zeros((len(signature.vectors), 0)), 1))
    for path in random.choice(list(signatures), count // 3).tolist():
        original = signatures[path]
        picture, regions = rbir.preview(path, 256), len(original.vectors)
        labels = Image.fromarray(original.labels).resize(picture.size, Image.NEAREST)
        labels.paste(regions + 1, mask=others.stick_shape(picture, random))
        signature = rbir.describe(picture, descriptor)
        shares = data.shares(signature, np.asarray(labels), regions + 2)
        views.append(View(path, signature, shares[:, :regions], shares[:, -1]))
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


class Views:
    """Views as tensors. A row is a region, and `owners` gives the view of each."""

    def __init__(self, views):
        self.views = views
        keys, self.starts, vectors, geometry = block_of([view.signature for view in views])
        self.counts = np.diff(self.starts)
        self.owners = np.repeat(np.arange(len(views)), self.counts)
        self.keys = torch.tensor(keys / UNIT, dtype=torch.float32)
        self.features = torch.from_numpy(region_features(vectors, geometry))
        self.areas = torch.tensor(geometry[:, AREA] / WHOLE, dtype=torch.float32)

    def labelled(self, targets):
        """Take labels of the originals' regions. Return the rows that mostly have one, and it."""
        moved = np.zeros((len(self.features), CLASSES))
        for view, start, end in zip(self.views, self.starts, self.starts[1:], strict=False):
            if view.path in targets and view.overlaps.size:
                moved[start:end] = view.overlaps @ targets[view.path]
        rows = np.flatnonzero(moved.sum(axis=1) > 0.5)
        return rows, functional.normalize(torch.tensor(moved[rows], dtype=torch.float32), p=1)

    def foreign(self):
        """Return the rows that show no concept, and that label."""
        shares = [np.broadcast_to(view.foreign, len(view.overlaps)) for view in self.views]
        rows = np.flatnonzero(np.concatenate(shares) >= _PURE)
        return rows, torch.zeros(len(rows), dtype=torch.long)

    def tagged(self, photographs):
        """Return the views of photographs, and for each whether it has each concept's keywords."""
        given = {photograph.path: set(photograph.words374) for photograph in photographs}
        numbers = [number for number, view in enumerate(self.views) if view.path in given]
        sets = [KEYWORDS.get(word, set()) for word in WORDS]
        tags = [[bool(given[self.views[n].path] & words) for words in sets] for n in numbers]
        return np.array(numbers), torch.tensor(tags, dtype=torch.float32)


class Model(torch.nn.Module):
    """`Network` in PyTorch, with dropout, and its two losses on random batches."""

    def __init__(self, views, recipe):
        super().__init__()
        self.views, self.random = views, np.random.default_rng(0)
        self.of_key = torch.nn.Linear(views.keys.shape[1], recipe.hidden, bias=False)
        self.of_region = torch.nn.Linear(views.features.shape[1], recipe.hidden)
        self.output = torch.nn.Linear(recipe.hidden, CLASSES)
        # Drawing masks is slower than the arithmetic, so each batch takes a window of these.
        rates = recipe.key_dropout, recipe.region_dropout, _HIDDEN_DROPOUT
        self.masks = {
            layer: functional.dropout(torch.ones(8192, layer.in_features), rate)
            for layer, rate in zip(self.children(), rates, strict=True)
        }
        self.masks[self.of_key] *= recipe.context

    def through(self, layer, values):
        masks = self.masks[layer]
        return layer(
            values * masks[self.random.integers(len(masks) - len(values)) :][: len(values)]
        )

    def forward(self, rows, from_keys):
        hidden = self.through(self.of_region, self.views.features[rows]) + from_keys
        return self.through(self.output, hidden.relu())

    def region_loss(self, rows, targets, size):
        chosen = self.random.integers(len(rows), size=size)
        from_keys = self.through(self.of_key, self.views.keys[self.views.owners[rows[chosen]]])
        return functional.cross_entropy(self(rows[chosen], from_keys), targets[chosen])

    def keyword_loss(self, numbers, tags):
        """The chance of a keyword follows the score by which a keyword search ranks."""
        views, chosen = self.views, self.random.choice(len(numbers), _BATCH)
        counts = views.counts[numbers[chosen], None]
        image, region = np.nonzero(np.arange(counts.max()) < counts)
        rows = views.starts[numbers[chosen]][image] + region
        from_keys = self.through(self.of_key, views.keys[numbers[chosen]])[image]
        chances = self(rows, from_keys).softmax(1)[:, 1:]
        image, region = torch.tensor(image), torch.tensor(region)
        best = (
            torch.zeros(_BATCH, counts.max(), len(WORDS))
            .index_put((image, region), chances)
            .amax(1)
        )
        area = torch.zeros_like(best).index_add(0, image, chances * views.areas[rows, None])
        rates = torch.tensor([TAGGED.get(word, 0.95) for word in WORDS])
        expected = _MISTAGGED + rates * best * (area + 1e-6) ** 0.25
        return functional.binary_cross_entropy(expected, tags[chosen], reduction="sum") / _BATCH


def train(split, signatures, views, recipe, teacher=None):
    """Return a network fitted to a split. `teacher` holds `opinions` of the same images."""
    paths = set(split.paths)
    views = Views([view for view in views if view.path in paths])
    tagged = views.tagged(split.photographs)
    sources = [
        (recipe.samples, views.labelled(_sample_targets(split, signatures)), _BATCH),
        (recipe.scenes, views.labelled(_scene_targets(split, signatures)), _BATCH),
    ]
    if teacher:
        sources.append((recipe.teacher, views.labelled(teacher), 4 * _BATCH))
    if recipe.negatives:
        sources.append((recipe.others, views.foreign(), 4 * _BATCH))
    torch.manual_seed(0)
    model = Model(views, recipe)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=recipe.decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=recipe.steps)
    for _ in range(recipe.steps):
        loss = recipe.keywords * model.keyword_loss(*tagged)
        for weight, labelled, size in sources:
            loss += weight * model.region_loss(*labelled, size)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    arrays = [parameter.detach().numpy() for parameter in model.parameters()]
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
