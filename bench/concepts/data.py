"""The labelled data for concepts, and the one place that says which of it may be trained on."""

import contextlib
import csv
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from rbir_fast.encoders.constants import load_constants
from rbir_fast.model.part import Part

WITH_CONCEPTS = ("fast", "paper", "deep")
WORDS = ("grass", "forest", "sky", "sea", "sand", "firework", "sunset", "flower", "tiger", "fur")
# The Corel keywords that show a concept to be present. It has none for fireworks or apes.
KEYWORDS = {
    "grass": {"grass"},
    "forest": {"forest", "tree"},
    "sky": {"sky", "clouds"},
    "sea": {"sea", "ocean", "water", "waves", "coast"},
    "sand": {"sand", "beach", "dunes", "desert"},
    "sunset": {"sunset", "sun", "sunrise"},
    "flower": {"flowers", "petals", "blooms"},
    "tiger": {"tiger"},
}
# Stanford's classes. Road, building and object are no concept; a mountain could be several.
STANFORD = {0: "sky", 1: "forest", 2: None, 3: "grass", 4: "sea", 5: None, 7: None}


@dataclass(frozen=True)
class Sample:
    path: str
    point: tuple[int, int]
    concept: str

    def region(self, signature):
        return int(Part(point=self.point).overlaps(signature).argmax())


@dataclass(frozen=True)
class Split:
    samples: list[Sample]
    scenes: list[str]
    photographs: list[datasets.Photograph]

    @property
    def paths(self):
        named = [*(s.path for s in self.samples), *self.scenes, *(p.path for p in self.photographs)]
        return list(dict.fromkeys(named))

    def only(self, paths):
        return Split(
            [sample for sample in self.samples if sample.path in paths],
            [scene for scene in self.scenes if scene in paths],
            [photograph for photograph in self.photographs if photograph.path in paths],
        )


def splits():
    """Return the data for training and for testing. No image is in both."""
    folder, samples = datasets.data_folder().resolve(), defaultdict(list)
    with (folder / "concepts" / "samples.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            point = int(row["x"]), int(row["y"])
            samples[row["split"]].append(Sample(str(folder / row["path"]), point, row["concept"]))
    scenes = sorted(str(path) for path in (folder / "stanford" / "images").iterdir())
    corel, sampled = datasets.corel(), {sample.path for sample in samples["train"]}
    even = [p for p in corel if int(Path(p.path).stem) % 2 == 0 and p.path not in sampled]
    odd = [p for p in corel if int(Path(p.path).stem) % 2 and p.split == "train"]
    test, rest = Split(samples["test"], scenes[::3], even), Split(samples["train"], scenes, odd)
    return rest.only(set(rest.paths) - set(test.paths)), test


def folds(split, count=3):
    """Yield the parts of a split to train on and to validate on, divided by image."""
    paths = np.random.default_rng(0).permutation(split.paths).tolist()
    for fold in range(count):
        held = set(paths[fold::count])
        yield split.only(set(paths) - held), split.only(held)


def stanford_classes(scene):
    """Return a scene's pixels as 0 for no concept, i + 1 for WORDS[i], and 11 for unknown."""
    classes = np.full(256, len(WORDS) + 1, np.uint8)
    classes[list(STANFORD)] = [(None, *WORDS).index(word) for word in STANFORD.values()]
    path = Path(scene)
    with Image.open(path.parents[1] / "labels" / f"{path.stem}.png") as labels:
        return classes[np.asarray(labels)]


def shares(signature, classes, count):
    """Return (regions, count): how much of each region each class covers on a map of any size."""
    labels, regions = signature.labels, len(signature.vectors)
    small = np.asarray(Image.fromarray(classes).resize(labels.shape[::-1], Image.NEAREST))
    pairs = labels.astype(int) * count + small
    cover = np.bincount(pairs.ravel(), minlength=regions * count)[: regions * count]
    cover = cover.reshape(regions, count)
    return cover / cover.sum(axis=1, keepdims=True)


def constants_digest(descriptor):
    """A model records this, since it is useless once its descriptor has been fitted anew."""
    fitted = load_constants(descriptor)
    return xxhash.xxh3_64_hexdigest(b"".join(fitted[name].tobytes() for name in sorted(fitted)))


def add_cache_option(parser):
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="keep the indexes here, as fast.rbir and so on; existing ones are reused and added to",
    )


@contextlib.contextmanager
def open_corpus(descriptor, cache=None, paths=None):
    """Yield an index whose ids are paths: by default of Corel, Stanford and the sampled images."""
    if paths is None:
        train, test = splits()
        paths = dict.fromkeys([*(p.path for p in datasets.corel()), *train.paths, *test.paths])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(cache or scratch)
        folder.mkdir(parents=True, exist_ok=True)
        with rbir.Index(folder / f"{descriptor}.rbir", create=True, descriptor=descriptor) as index:
            if failed := index.add([path for path in paths if path not in index]).failed:
                raise SystemExit(f"cannot read some photographs: {failed}")
            yield index


def signatures_of(index, paths):
    return {path: index.get(path).signature for path in paths}


def load_signatures(descriptor, paths, cache=None):
    with open_corpus(descriptor, cache, paths) as index:
        return signatures_of(index, paths)
