"""Break a writer at random moments, and verify the index after every break.

    python -m bench.safety.crashes kill --breaks 200
    python -m bench.safety.crashes disk --breaks 200 [--volume /a/small/file/system]

A seeded script adds, replaces, removes and saves. A child process runs it until it is killed or
the disk fills, and the next child resumes. Without a volume, a file size limit stands in.
"""

import argparse
import collections
import multiprocessing
import random
import resource
import shutil
import tempfile
import time
from pathlib import Path

import rbir_fast as rbir
from bench.safety import pictures
from rbir_fast.ingest import pipeline
from rbir_fast.store import snapshot

_IDS, _STEPS, _REFUSED = 300, 12, 3


def make_script(seed):
    """Return the steps, as (action, {id: picture}), and the contents before and after each."""
    chance, steps, states = random.Random(seed), [], [{}]
    for action in ["add", "add", "remove", "optimise"] * (_STEPS // 4):
        ids = [f"image-{n}" for n in chance.sample(range(_IDS), 80)]
        changes = {id: chance.randrange(pictures.COUNT) if action == "add" else None for id in ids}
        steps.append((action, {} if action == "optimise" else changes))
        states.append({id: n for id, n in (states[-1] | steps[-1][1]).items() if n is not None})
    return steps, states


def run_script(path, steps, acknowledged, file_limit=None):
    """Go on from `acknowledged`, which holds the step and how many of its images are safe."""
    snapshot.TAIL_LIMIT, pipeline._ENTRIES_PER_COMMIT = 100, 16  # More saves and more commits.
    if file_limit is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    def acknowledge(report):
        acknowledged[1] = report.done

    try:
        with rbir.Index(path, create=True) as index:
            for action, changes in steps[acknowledged[0] :]:
                if action == "add":
                    items = (rbir.Item(id, pictures.jpeg(n), {"n": n}) for id, n in changes.items())
                    assert not index.add(items, workers=2, progress=acknowledge).failed
                elif action == "remove":
                    index.remove(list(changes))
                else:
                    index.optimise(workers=1)
                acknowledged[1] = 0
                acknowledged[0] += 1
    except rbir.StoreError:
        raise SystemExit(_REFUSED) from None


def verify(path, steps, states, acknowledged):
    """Each image must be as it was before the broken step or after it, and after it if safe."""
    step, safe = acknowledged
    before, after = states[step], states[min(step + 1, len(steps))]
    with rbir.Index(path, create=step == safe == 0) as index:
        assert index.check() == []
        records = [index.get(id) for id in index]
        stored = {record.id: record.metadata["n"] for record in records}
        for record in records:
            assert (record.signature.key == pictures.signature(stored[record.id]).key).all()
        for id in before.keys() | after.keys() | stored.keys():
            assert stored.get(id) in (before.get(id), after.get(id)), id
        if step < len(steps):
            action, changes = steps[step]
            assert all(stored[id] == after[id] for id in list(changes)[:safe])
            assert action != "remove" or stored in (before, after)
        for shortlist in ("scan", "hnsw"):
            hits = index.search(pictures.signature(0), _IDS, shortlist=shortlist)
            assert sorted(hit.id for hit in hits) == sorted(stored)


def rankings(path):
    """Copies of one picture tie, so they are put in the order of their ids."""
    with rbir.Index(path) as index:
        found = (index.search(pictures.signature(n), _IDS, exact=True) for n in range(8))
        return [sorted((hit.distance, hit.id) for hit in hits) for hits in found]


def trial(kind, breaks, folder, seed=0, volume=None):
    """Return how often each action was broken, and how many resumed runs were compared."""
    chance, counts = random.Random(seed), collections.Counter()
    for number in range(pictures.COUNT):
        pictures.signature(number)
    path, unbroken = Path(volume or folder) / "broken.rbir", Path(folder) / "unbroken.rbir"
    with rbir.Index(Path(folder) / "warm.rbir", create=True) as warm:  # Children inherit the code.
        warm.add({"image": pictures.jpeg(0)}, workers=1)
        warm.optimise(workers=1)
    while counts.total() - counts["runs compared"] < breaks:
        steps, states = make_script(chance.random())
        started = time.monotonic()
        assert _run_child(unbroken, steps, multiprocessing.RawArray("i", 2)) == 0
        seconds, acknowledged = time.monotonic() - started, multiprocessing.RawArray("i", 2)
        while acknowledged[0] < len(steps):
            if counts.total() - counts["runs compared"] >= breaks:
                code = _run_child(path, steps, acknowledged)
            elif kind == "kill":
                code = _run_child(path, steps, acknowledged, chance.uniform(0, seconds / 4))
            else:
                room = chance.randrange(1 << chance.choice([18, 20, 21]))
                code = _run_on_full_disk(path, steps, acknowledged, room, volume)
            assert code in (0, -9 if kind == "kill" else _REFUSED), f"exit code {code}"
            if code and acknowledged[0] < len(steps):
                counts[steps[acknowledged[0]][0]] += 1
            verify(path, steps, states, acknowledged)
        assert rankings(path) == rankings(unbroken)
        counts["runs compared"] += 1
        shutil.rmtree(path)
        shutil.rmtree(unbroken)
    return dict(counts)


def _run_child(path, steps, acknowledged, seconds=None, file_limit=None):
    arguments = path, steps, acknowledged, file_limit
    child = multiprocessing.get_context("fork").Process(target=run_script, args=arguments)
    child.start()
    child.join(seconds)
    child.kill()
    child.join()
    return child.exitcode


def _run_on_full_disk(path, steps, acknowledged, room, volume):
    if volume is None:
        return _run_child(path, steps, acknowledged, file_limit=room)
    ballast = Path(volume) / "ballast"
    try:
        ballast.write_bytes(bytes(max(0, shutil.disk_usage(volume).free - room)))
        return _run_child(path, steps, acknowledged)
    finally:
        ballast.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=("kill", "disk"))
    parser.add_argument("--breaks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--volume", help="an empty file system of 8 to 64 MB, which is filled")
    options = parser.parse_args()
    if options.volume and shutil.disk_usage(options.volume).total > 64 << 20:
        parser.error(f"{options.volume} is too large to be a volume for this trial alone")
    with tempfile.TemporaryDirectory() as folder:
        counts = trial(options.kind, options.breaks, folder, options.seed, options.volume)
    print(f"nothing acknowledged was lost in {options.breaks} breaks: {counts}")


if __name__ == "__main__":
    main()
