"""Kill a process while it migrates an index of format 1, and verify the index after each kill.

python -m bench.safety.migration --kills 100
"""

import argparse
import collections
import multiprocessing
import random
import shutil
import sqlite3
import tempfile
from pathlib import Path

import rbir_fast as rbir
from bench.timing import seconds

FIXTURE = Path(__file__).parents[2] / "tests/store/fixtures/format-1-fast"


def enlarged(folder, copies):
    """Copy the fixture of format 1, and repeat each of its images in it."""
    shutil.copytree(FIXTURE, folder)
    connection = sqlite3.connect(folder / "index.sqlite")
    connection.executescript(f"""
        CREATE TEMP TABLE shifts AS WITH RECURSIVE counted(n) AS (
            SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {copies}
        ) SELECT 1000 * n AS shift FROM counted;
        INSERT INTO images SELECT row + shift, CAST(row + shift AS BLOB),
            CAST('/photos/' || (row + shift) AS BLOB), stamp, digest, width, height, metadata
            FROM shifts, images;
        INSERT INTO signatures SELECT row + shift, key, vectors, geometry, palette, outline,
            checksum FROM shifts, signatures;
        INSERT INTO tags SELECT row + shift, word, person FROM shifts, tags;
        UPDATE state SET (images, last_row) = (SELECT count(*), max(row) FROM images);
    """)
    connection.close()
    return folder


def summary(folder):
    with rbir.Index(folder) as index:
        assert index.check() == []
        index.export_tags(tags := folder.with_suffix(".csv"), predicted=True)
        hits = [(hit.distance, hit.metadata) for hit in index.search(id="beach-0", k=500)]
        words = index.annotate(id="beach-0"), index.taught(), tags.read_text(errors="replace")
        return list(index), hits, words, index.preview("beach-0").tobytes()


def trial(kills, folder, copies=300):
    """Return how many kills left each format."""
    original, copy = enlarged(folder / "original", copies), folder / "copy"
    expected, chance, left = summary(shutil.copytree(original, copy)), random.Random(0), []
    took = _migrate(original, copy, None)[0]
    while len(left) < kills:
        if _migrate(original, copy, chance.uniform(0, took) * chance.choice([0.3, 1]))[1]:
            connection = sqlite3.connect(copy / "index.sqlite")
            left += connection.execute("PRAGMA user_version").fetchone()
            connection.close()
            assert summary(copy) == expected
    return collections.Counter(left)


def _migrate(original, copy, timeout):
    """Return the seconds that it ran, and whether it was killed."""
    shutil.rmtree(copy)
    shutil.copytree(original, copy)
    child = multiprocessing.get_context("fork").Process(target=lambda: rbir.Index(copy).close())
    took = seconds(lambda: (child.start(), child.join(timeout)))
    child.kill()
    child.join()
    assert child.exitcode in (0, -9)
    return took, child.exitcode == -9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    with tempfile.TemporaryDirectory() as folder:
        left = trial(parser.parse_args().kills, Path(folder))
    print(f"whole after every kill: {left[1]} before the commit, and {left[2]} after it")


if __name__ == "__main__":
    main()
