"""How the time and memory of following files grow, from 1,000 to 10,000.

python -m bench.safety.following
"""

import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path

import rbir_fast as rbir
from bench.safety import pictures
from bench.timing import print_table


def move_across_drives(index, old):
    """Copying gives the files new inodes, so only their content tells."""
    shutil.copytree(old, new := old.with_name("new"))
    shutil.rmtree(old)

    def follow():
        index.add(new, workers=1)
        index.prune(old.parent)
        assert all(index.get(file).tags == [file.stem] for file in new.iterdir())

    return follow


def delete_half(index, folder):
    for file in sorted(folder.iterdir())[::2]:
        file.unlink()

    def follow():
        assert len(index.prune(folder)) == len(index.waiting())
        index.add(folder, workers=1)
        assert all(index.get(file).tags == [file.stem] for file in folder.iterdir())

    return follow


def cost(count, identical, change, traced):
    """Return the seconds, or the peak of Python's allocations. Tracing would distort the time."""
    with tempfile.TemporaryDirectory() as root, rbir.Index(f"{root}/db", create=True) as index:
        (folder := Path(root, "photos", "old")).mkdir(parents=True)
        for number in range(count):
            (folder / f"{number}.jpg").write_bytes(pictures.jpeg(0 if identical else number))
        index.add(folder)
        index.tag({file: [file.stem] for file in folder.iterdir()})
        follow = change(index, folder)
        if traced:
            tracemalloc.start()
        start = time.perf_counter()
        follow()
        took, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6 if traced else took


def main():
    rows = []
    cost(100, False, move_across_drives, traced=False)
    for name, *trial in (
        ("Different files, moved", False, move_across_drives),
        ("Identical files, moved", True, move_across_drives),
        ("Identical files, half deleted", True, delete_half),
    ):
        for unit, traced in (("s", False), ("MB", True)):
            few, many = (cost(count, *trial, traced) for count in (1000, 10_000))
            rows.append([f"{name}, {unit}", few, many, f"{many / few:.1f}x"])
    print_table("Following files, each with its own tag", ["", "1,000", "10,000", "Ratio"], rows)


if __name__ == "__main__":
    main()
