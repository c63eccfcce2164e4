"""A learned fuzzy-ID3 tree: reading it, storing it and labelling regions with it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from PIL import Image

from rbir_fast.display.diagram import Node, draw_tree
from rbir_fast.imaging.plots import encode_picture, save_plot
from rbir_fast.kernels import labelling
from rbir_fast.kernels.arrays import I64, U8, Array
from rbir_fast.kernels.layout import Block
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, ModelError
from rbir_fast.model.options import PLACES
from rbir_fast.model.signature import places_of
from rbir_fast.words.concepts import id3
from rbir_fast.words.concepts.examples import Marked, check_concept_count
from rbir_fast.words.concepts.id3 import ATTRIBUTES, Leaf, Split
from rbir_fast.words.concepts.network import padded
from rbir_fast.words.concepts.shipped import for_the_tree

_TESTS = {"colour": labelling.COLOUR, "texture": labelling.TEXTURE, "place": labelling.PLACE}


@dataclass(frozen=True)
class ConceptTree:
    """A fuzzy-ID3 tree. It prints as rules, and draws as a diagram.

    Attributes:
        words: The concepts that it was learned from.
        entropies: The paper's equation 2 for "colour" and "texture", over all the concepts.
        representatives: Each concept's mean 3 colour and 48 texture values.
        spreads: For "colour" and "texture", how far samples lie from their representatives.
    """

    words: list[str]
    entropies: dict[str, float]
    representatives: list[list[float]] = field(repr=False)
    spreads: dict[str, float] = field(repr=False)
    root: Split | Leaf = field(repr=False)
    _files: Sequence[str] = field(default=(), repr=False, compare=False)

    @classmethod
    def learn(cls, features: Array, places: I64, concepts: Sequence[str]) -> "ConceptTree":
        """Learn from (n, 51) features of the "paper" descriptor, and each row's place and word."""
        labels = {word: label for label, word in enumerate(dict.fromkeys(concepts))}
        if len(labels) < 2:
            raise ModelError("a tree needs examples of at least two concepts")
        check_concept_count(len(labels))
        learner = id3.Learner(features, places, np.array([labels[word] for word in concepts]))
        return cls(
            list(labels),
            {name: id3.entropy(learner.confusion(name, learner.classes)) for name in ATTRIBUTES},
            learner.representatives.round(5).tolist(),
            {name: learner.spread(name) for name in ATTRIBUTES},
            learner.grow(),
        )

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "ConceptTree":
        """The inverse of `as_dict`."""
        return cls(**{**plain, "root": _node(plain["root"])})

    def as_dict(self) -> dict[str, Any]:
        """Return the tree as plain values, ready for JSON."""
        return {name: value for name, value in asdict(self).items() if name != "_files"}

    @property
    def unreachable(self) -> list[str]:
        """The concepts that no attribute could separate from others. No region gets them."""
        reached = {leaf.label for _, leaf in self._paths(self.root)}
        return [word for label, word in enumerate(self.words) if label not in reached]

    def rules(self) -> list[str]:
        """Return one sentence per leaf, and one for the unreachable concepts if there are any."""
        rules = [
            f"if {' and '.join(tests)}: {self.words[leaf.label]}"
            if tests
            else f"always: {self.words[leaf.label]}"
            for tests, leaf in self._paths(self.root)
        ]
        lost = self.unreachable
        return (
            [*rules, f"never, as no attribute separates them: {', '.join(lost)}"] if lost else rules
        )

    def outcomes(self, split: Split, numbers: Sequence[int]) -> list[str]:
        """Name the outcomes that lead down one of a split's branches."""
        return [(PLACES if split.attribute == "place" else self.words)[n] for n in numbers]

    def draw(self) -> Image.Image:
        """Return a diagram, with the root on the left."""

        def plain(node: Split | Leaf) -> Node:
            if isinstance(node, Leaf):
                return Node(self.words[node.label], [])
            branches = [(", ".join(self.outcomes(node, n)), plain(c)) for n, c in node.branches]
            return Node(f"{node.attribute}?", branches)

        return draw_tree(plain(self.root))

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        save_plot(self.draw(), path, self._files)

    def _repr_png_(self) -> bytes:
        return encode_picture(self.draw())

    def __str__(self) -> str:
        return "\n".join(self.rules())

    def _paths(self, node: Split | Leaf) -> Iterator[tuple[list[str], Leaf]]:
        if isinstance(node, Leaf):
            yield [], node
            return
        verb = "is" if node.attribute == "place" else "is nearest"
        for numbers, child in node.branches:
            test = f"{node.attribute} {verb} {'/'.join(self.outcomes(node, numbers))}"
            yield from (([test, *tests], leaf) for tests, leaf in self._paths(child))


class TreeLabeller:
    """Runs a tree on the stored vectors of any descriptor.

    A linear map gives the paper's colour and texture: exactly for "paper", and as a least-squares
    estimate for the others.
    """

    def __init__(self, tree: ConceptTree, shipped: Path | None) -> None:
        self.words = tree.words
        scales = np.concatenate(
            [np.full(p.stop - p.start, 1 / tree.spreads[name]) for name, p in ATTRIBUTES.items()]
        )
        arrays = for_the_tree(shipped)
        self._arrays = (
            padded(arrays["paper_weights"] * scales[:, None]),
            padded(arrays["paper_offset"] * scales),
            np.multiply(tree.representatives, scales).astype(np.float32),
        )
        self._nodes = _flatten(tree)
        content = b"".join(array.tobytes() for array in (*self._arrays, *self._nodes))
        self.fingerprint = xxhash.xxh3_64_hexdigest(content)

    def label(self, images: Block) -> U8:
        _, starts, vectors, geometry = images
        own = slice(starts[0], starts[-1])
        return labelling.label_by_tree(vectors[own], geometry[own], *self._arrays, self._nodes)


def shipped_tree(shipped: Path | None) -> ConceptTree:
    return ConceptTree.from_dict(json.loads(for_the_tree(shipped)["tree"].item()))


def learn_tree(marked: Iterable[Marked], shipped: Path | None) -> ConceptTree:
    """Learn from the very values that `TreeLabeller` will see for that descriptor."""
    rows = [(s.vectors[region], s.geometry[region], word, file) for word, s, region, file in marked]
    vectors, geometry, concepts, files = zip(*rows, strict=True)
    if None in concepts:
        raise ArgumentError("a tree names every region, so its examples cannot be of None")
    arrays = for_the_tree(shipped)
    features = labelling.region_features(np.stack(vectors), np.stack(geometry))
    values = np.einsum("nf,vf->nv", features, arrays["paper_weights"]) + arrays["paper_offset"]
    return replace(ConceptTree.learn(values, places_of(np.stack(geometry)), concepts), _files=files)


def _node(plain: Mapping[str, Any]) -> Split | Leaf:
    if "label" in plain:
        return Leaf(**plain)
    branches = ((tuple(numbers), _node(child)) for numbers, child in plain["branches"])
    return Split(plain["attribute"], tuple(branches))


def _flatten(tree: ConceptTree) -> labelling.Nodes:
    nodes, tests, children = [tree.root], [], []
    for node in nodes:  # Breadth first: the list grows as it is read.
        tests.append(_TESTS[node.attribute] if isinstance(node, Split) else labelling.LEAF)
        children.append(np.full(max(len(tree.words), len(PLACES)), -1, np.int64))
        for numbers, child in node.branches if isinstance(node, Split) else ():
            children[-1][list(numbers)] = len(nodes)
            nodes.append(child)
    labels = np.array([n.label + 1 if isinstance(n, Leaf) else 0 for n in nodes], np.uint8)
    purities = np.array([n.purity if isinstance(n, Leaf) else 0 for n in nodes], np.float32)
    return np.array(tests, np.int64), np.stack(children), labels, purities
