"""Which copies are grouped and which look-alikes are not, beside pHash and PDQ.

python -m bench.library.duplicates SCRATCH_FOLDER [--tuning]

The peers need `pip install imagehash pdqhash`. What is grouped among the look-alikes is drawn
into the scratch folder, to be looked at.
"""

import argparse
import functools
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from bench.library import pictures
from bench.timing import print_table

DRAWN_EACH = 60
# The most bits that may differ: the default of the imagededup package, and PDQ's own advice.
PHASH_BITS, PDQ_BITS = 10, 31


def files_in(name):
    return sorted(map(str, (datasets.data_folder() / name).resolve().rglob("*.jpg")))


def photographs(tuning):
    corel = [one.path for one in datasets.corel() if one.odd == tuning][::10]
    names = ["stanford/images"] if tuning else ["coco/images", "bsds/images"]
    return corel + [path for name in names for path in files_in(name)]


def saved(path, make, random):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make().save(path, quality=int(random.integers(75, 96)))
    return str(path)


def pairs_of(paths, folder):
    """Return, for each kind of copy and of burst, a pair of files per photograph."""
    opened = functools.lru_cache(2)(lambda n: Image.open(paths[n]).convert("RGB"))
    pairs = {name: [] for name in (*pictures.COPIES, *pictures.BURSTS)}
    for n, path in enumerate(paths):
        for kind, (name, edit) in enumerate(pictures.COPIES.items()):
            random = np.random.default_rng([n, kind])
            copy = saved(folder / name / f"{n}.jpg", lambda: edit(opened(n), random), random)  # noqa: B023
            pairs[name].append((path, copy))
        for name, burst in pictures.BURSTS.items():
            random = np.random.default_rng(n)
            frames = functools.cache(lambda: burst(opened(n), opened(n - 300), random))  # noqa: B023
            pairs[name].append(
                [saved(folder / name / f"{n}-{f}.jpg", lambda: frames()[f], random) for f in (0, 1)]  # noqa: B023
            )
    return pairs


def look_alikes(folder):
    sets = {"grocery": files_in("grocery"), "Corel-5K": [one.path for one in datasets.corel()]}
    for name, draw in pictures.DRAWN.items():
        sets[name] = []
        for n in range(DRAWN_EACH):
            random, path = np.random.default_rng(n), folder / name / f"{n}.{['png', 'jpg'][n % 2]}"
            sets[name].append(saved(path, functools.partial(draw, n, random), random))
    return sets


@functools.cache
def hashes(path):
    """Return the bits of pHash and of PDQ, each for the picture's eight orientations."""
    import imagehash
    import pdqhash

    picture = Image.open(path).convert("RGB")
    small = picture.convert("L").resize((32, 32), Image.Resampling.LANCZOS)  # As pHash does first.
    turns = [small, *map(small.transpose, Image.Transpose)]
    phashes = [imagehash.phash(turn).hash.ravel() for turn in turns]
    return np.array(phashes, bool), np.array(pdqhash.compute_dihedral(np.asarray(picture))[0], bool)


def near_by_hash(paths, which, bits):
    """Return a matrix that says which pairs a peer calls copies, in any orientation."""
    signs = np.array([hashes(path)[which] for path in paths]) * np.float32(2) - 1
    near = np.zeros((len(paths), len(paths)), bool)
    for turned in signs.transpose(1, 2, 0):
        near |= signs[:, 0] @ turned >= signs.shape[2] - 2 * bits
    return (near | near.T) & ~np.eye(len(paths), dtype=bool)


def share_grouped(index, pairs, others):
    """Each kind is searched on its own, so that one copy cannot lead to another."""
    groups = index.duplicates(ids=[*np.ravel(pairs).tolist(), *others], workers=1)
    homes = {id: group for group in groups for id in group}
    together = [first for first, second in pairs if second in homes.get(first, ())]
    return len(together) / len(pairs), np.mean([homes[one][0] == one for one in together] or [0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--tuning", action="store_true", help="on the photographs for tuning")
    arguments = parser.parse_args()
    scratch = arguments.scratch.resolve()
    pairs = pairs_of(photographs(arguments.tuning), scratch / f"tuning-{arguments.tuning}")
    sets, peers = look_alikes(scratch), ((0, PHASH_BITS), (1, PDQ_BITS))
    shutil.rmtree(scratch / "index", ignore_errors=True)
    with rbir.Index(scratch / "index", create=True) as index:
        files = [*np.ravel(list(pairs.values())).tolist(), *sum(sets.values(), [])]  # noqa: RUF017
        index.add(sorted(set(files)), workers=1)
        rows = []
        for name, some in pairs.items():
            is_copy = name in pictures.COPIES
            found, kept = share_grouped(index, some, sets["Corel-5K"] if is_copy else [])
            by_peers = [np.mean([near_by_hash(p, *peer)[0, 1] for p in some]) for peer in peers]
            rows.append([name, found, *by_peers, kept if is_copy else ""])
        header = ["Pair", "Ours", "pHash", "PDQ", "The original is the keeper"]
        print_table(f"The share grouped, of {len(some)} pairs each", header, rows)
        rows = []
        for name, paths in sets.items():
            groups = index.duplicates(ids=paths, workers=1)
            groups.plot(scratch / f"{name}.png")
            by_peers = [int(near_by_hash(paths, *peer).any(axis=0).sum()) for peer in peers]
            rows.append([name, len(paths), sum(map(len, groups)), *by_peers])
        print_table("Images that are called copies", ["Set", "Images", *header[1:4]], rows)


if __name__ == "__main__":
    main()
