"""Eight searching threads and two reading processes beside a writer, on Linux.

    python -m bench.safety.soak --seconds 600

The writer moves a window over a numbered stream of images, so a reader can tell from an id which
picture it holds, how far that is from the query, and whether it should have been there.
"""

import argparse
import logging
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import rbir_fast as rbir
from bench.safety import pictures
from rbir_fast.store import snapshot

_THREADS, _PROCESSES, _BATCH = 8, 2, 50
_FIRST, _END, _STOP, _SEARCHES = range(4)  # In shared memory; one count of searches per reader.
_MODES = ({"shortlist": "scan"}, {"shortlist": "hnsw"}, {"exact": True}, {})
_FIRST_COPIES = {"n": {"lt": pictures.COUNT}}


def write(index, shared, window):
    """Add a batch, and remove the oldest images. One picture of each batch is analysed."""
    numbers = range(shared[_END], shared[_END] + _BATCH)
    sources = [pictures.jpeg] + [pictures.signature] * (_BATCH - 1)
    items = [
        rbir.Item(str(n), source(n % pictures.COUNT), {"n": n})
        for n, source in zip(numbers, sources, strict=True)
    ]
    assert index.add(items, workers=1).added == _BATCH
    shared[_END] = numbers.stop
    old = range(shared[_FIRST], max(0, numbers.stop - window))
    assert index.remove([str(n) for n in old]) == len(old)
    shared[_FIRST] = old.stop


def read(index, shared, reader, signatures, distances):
    chance = random.Random(reader)
    while not shared[_STOP]:
        query, mode = chance.randrange(pictures.COUNT), chance.choice(_MODES)
        first, end = shared[_FIRST], shared[_END]
        hits = index.search(signatures[query], 10, **mode)
        assert len({hit.id for hit in hits}) == 10
        assert mode.get("exact") is None or hits[0].distance == distances[query, query]
        for hit in hits:
            number = int(hit.id)
            assert first <= number < shared[_END] + _BATCH, f"{hit.id} was not in the index"
            assert hit.metadata == {"n": number}
            assert abs(hit.distance - distances[query, number % pictures.COUNT]) < 1e-5
        assert str(end - 1) in index or shared[_FIRST] + _BATCH >= end, "a commit was not seen"
        shared[_SEARCHES + reader] += 1


def soak(seconds, folder, window=2000):
    """Return the counts, and each process's resident memory and the folder's size over time."""
    context = multiprocessing.get_context("spawn")
    shared = context.RawArray("q", _SEARCHES + _THREADS + _PROCESSES)
    signatures = [pictures.signature(n) for n in range(pictures.COUNT)]
    with rbir.Index(Path(folder) / "soak.rbir", create=True) as index:
        while shared[_END] < window:
            write(index, shared, window)
        known = signatures, _distances(index, signatures)
        children = [
            context.Process(target=read, args=(index, shared, _THREADS + n, *known))
            for n in range(_PROCESSES)
        ]
        for child in children:
            child.start()
        with ThreadPoolExecutor(_THREADS) as pool:
            threads = [pool.submit(read, index, shared, n, *known) for n in range(_THREADS)]
            try:
                samples = _write_beside(index, shared, window, seconds, threads, children)
            finally:
                shared[_STOP] = 1
                for child in children:
                    child.join()
        for thread in threads:
            thread.result()
        assert [child.exitcode for child in children] == [0] * _PROCESSES
        assert index.check() == []
        assert sorted(map(int, index)) == list(range(shared[_FIRST], shared[_END]))
    return {"added": shared[_END], "searches": shared[_SEARCHES:], "megabytes": np.array(samples)}


def _write_beside(index, shared, window, seconds, threads, children):
    """The clock starts once every reader has answered. A reader that fails ends the trial."""
    samples, started = [], time.monotonic()
    while all(child.is_alive() for child in children) and not any(t.done() for t in threads):
        if not all(shared[_SEARCHES:]):
            time.sleep(0.05)
            started = time.monotonic()
            continue
        write(index, shared, window)
        resident = [_resident(pid) for pid in ("self", *(child.pid for child in children))]
        samples.append([size / 1e6 for size in (*resident, index.info()["bytes"])])
        if time.monotonic() - started >= seconds:
            break
    return samples


def _distances(index, signatures):
    distances = np.empty((pictures.COUNT, pictures.COUNT))
    for query, signature in enumerate(signatures):
        for hit in index.search(signature, pictures.COUNT, exact=True, where=_FIRST_COPIES):
            distances[query, int(hit.id)] = hit.distance
    return distances


def _resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600)
    logging.basicConfig()
    snapshot.TAIL_LIMIT = 500  # Readers then meet a new snapshot every few writes.
    with tempfile.TemporaryDirectory() as folder:
        result = soak(parser.parse_args().seconds, folder)
    print(f"no error: {result['added']:,} images added, {sum(result['searches']):,} searches")
    print("peak MB in each tenth of the writes")
    peaks = np.array([part.max(axis=0) for part in np.array_split(result["megabytes"], 10)])
    names = "writer and threads", "reader 1", "reader 2", "index folder"
    for name, row in zip(names, peaks.T, strict=True):
        print(f"{name:20}", *(f"{size:6.0f}" for size in row))


if __name__ == "__main__":
    main()
