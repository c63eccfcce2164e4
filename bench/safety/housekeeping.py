"""Random housekeeping in a real folder, against an oracle that knows whose each word is.

python -m bench.safety.housekeeping --steps 20000
"""

import argparse
import collections
import io
import itertools
import os
import random
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import rbir_fast as rbir

FOLDERS, NAMES, MOST_FILES = 3, 8, 16


@dataclass(eq=False)
class Photo:
    """One file, whatever it is called. A copy is another `Photo` of the same `picture`.

    Attributes:
        given: The words that were given to it.
        inherited: Those that it got as a move or a restored backup would: by turning up as its
            original vanished, or under a name that its original had.
        indexed_at: Where the index last saw it.
        ever_at: Where it has ever seen it.
        traces: What it has changed since then, of "inode" and "bytes"; and "absence".
    """

    picture: int
    given: set[str] = field(default_factory=set)
    inherited: set[str] = field(default_factory=set)
    indexed_at: set[Path] = field(default_factory=set)
    ever_at: set[Path] = field(default_factory=set)
    traces: set[str] = field(default_factory=set)


def jpeg(picture: int, brightness: float = 1) -> bytes:
    blobs = np.random.default_rng(picture).integers(20, 215, (6, 8, 3), np.uint8)
    drawn = Image.fromarray(blobs).resize((96, 64), Image.Resampling.BICUBIC)
    ImageEnhance.Brightness(drawn).enhance(brightness).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


def stamp_of(path: Path) -> tuple[int, int]:
    return path.stat().st_ino, path.stat().st_mtime_ns


class Library:
    def __init__(self, folder: Path, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), itertools.count(seed * 10**6)
        self.root, self.away = folder / "library", folder / "away"
        self.folders = [self.root / f"album-{next(self.numbers)}" for _ in range(FOLDERS)]
        for path in (*self.folders, self.away):
            path.mkdir(parents=True)
        (self.root / "notes.txt").touch()
        self.files: dict[Path, Photo] = {}
        self.unmounted: dict[Path, Path] = {}
        self.owners: dict[str, Photo] = {}
        self.stranded: set[str] = set()  # Words whose picture came back, and could not be told.
        self.stamps: set[tuple[int, int]] = set()
        self.counts: collections.Counter[str] = collections.Counter()
        self.index = rbir.Index(folder / "index", create=True)

    def step(self) -> None:
        actions = [self.create, self.rename, self.swap, self.copy, self.link, self.retouch]
        actions += [self.replace, self.delete, self.undelete, self.unmount, self.remount]
        actions += [self.add, self.add, self.add_one_folder, self.prune, self.tag, self.tag]
        action = self.random.choice(
            actions if len(self.visible) > 1 else [self.create, self.remount]
        )
        self.counts[action.__name__] += 1
        action()

    @property
    def visible(self) -> list[Path]:
        return [path for path in self.files if path.is_relative_to(self.root)]

    def some_file(self) -> Path:
        return self.random.choice(self.visible)

    def free_name(self) -> Path | None:
        mounted = [folder for folder in self.folders if folder not in self.unmounted]
        names = [folder / f"{n}.jpg" for folder in mounted for n in range(NAMES)]
        return self.random.choice([name for name in names if name not in self.files] or [None])

    def move(self, old: Path, new: Path) -> None:
        old.rename(new)
        self.files[new] = self.files.pop(old)

    def create(self, path: Path | None = None) -> None:
        if path or (len(self.visible) < MOST_FILES and (path := self.free_name())):
            self.files[path] = Photo(next(self.numbers))
            path.write_bytes(jpeg(self.files[path].picture))

    def rename(self) -> None:
        if name := self.free_name():
            self.move(self.some_file(), name)

    def swap(self) -> None:
        first, second = self.random.sample(self.visible, 2)
        spare = self.away / "spare"
        for old, new in ((first, spare), (second, first), (spare, second)):
            self.move(old, new)

    def copy(self) -> None:
        if len(self.visible) < MOST_FILES and (name := self.free_name()):
            self.random.choice([shutil.copy, shutil.copy2])(original := self.some_file(), name)
            self.files[name] = Photo(self.files[original].picture)
            if stamp_of(name) in self.stamps:  # With a dead file's inode and time, it is that file.
                name.touch()

    def link(self) -> None:
        if len(self.visible) < MOST_FILES and (name := self.free_name()):
            original = self.some_file()
            if original.parent == name.parent:  # A hard link cannot leave its drive.
                name.hardlink_to(original)
                self.files[name] = self.files[original]

    def retouch(self) -> None:
        """Editors write in place, or save beside the file and rename."""
        photo = self.files[path := self.some_file()]
        content = jpeg(photo.picture, self.random.uniform(0.85, 1.15))
        photo.traces.add("bytes")
        if self.random.random() < 0.5 and path.stat().st_nlink == 1:
            (self.away / "draft").write_bytes(content)
            (self.away / "draft").replace(path)
            photo.traces.add("inode")
        else:
            path.write_bytes(content)

    def replace(self) -> None:
        if (path := self.some_file()).stat().st_nlink > 1 or self.random.random() < 0.5:
            path.unlink()
        self.create(path)

    def delete(self) -> None:
        if self.random.random() < 0.5:
            self.move(self.some_file(), self.away / f"bin-{next(self.numbers)}")
        else:
            (path := self.some_file()).unlink()
            del self.files[path]

    def undelete(self) -> None:
        binned = [path for path in self.files if path.parent == self.away]
        if binned and (name := self.free_name()):
            self.move(self.random.choice(binned), name)

    def unmount(self) -> None:
        folder = self.some_file().parent
        self.unmounted[folder] = self.away / f"drive-{next(self.numbers)}"
        self.move_folder(folder, self.unmounted[folder])
        folder.mkdir()

    def remount(self) -> None:
        """In the same place or another, and as from a network share, perhaps with new inodes."""
        if not self.unmounted:
            return
        folder = target = self.random.choice(list(self.unmounted))
        drive = self.unmounted.pop(folder)
        folder.rmdir()
        if self.random.random() < 0.5:
            target = self.root / f"album-{next(self.numbers)}"
            self.folders[self.folders.index(folder)] = target
        if self.random.random() < 0.5:
            for path in sorted(path for path in drive.iterdir() if path.stat().st_nlink == 1):
                shutil.copy2(path.rename(self.away / f"old-{next(self.numbers)}"), path)
                self.files[path].traces.add("inode")
        self.move_folder(drive, target)

    def move_folder(self, old: Path, new: Path) -> None:
        old.rename(new)
        for path in [path for path in self.files if path.parent == old]:
            self.files[new / path.name] = self.files.pop(path)

    def prune(self) -> None:
        self.index.prune(self.root)
        for photo in self.files.values():
            if any(path not in self.files for path in photo.indexed_at):
                photo.traces.add("absence")

    def add_one_folder(self) -> None:
        self.add(self.some_file().parent)

    def add(self, folder: Path | None = None) -> None:
        assert not self.index.add(folder or self.root, workers=1).failed
        names = collections.defaultdict(set)
        for path in self.visible:
            names[self.files[path]].add(path)
        seen = {
            photo: paths
            for photo, paths in names.items()
            if not folder or any(path.parent == folder for path in paths)
        }
        for photo in set(self.files.values()) - seen.keys():
            if any(self.files.get(path) is not photo for path in photo.indexed_at):
                photo.traces.add("absence")
        for photo, paths in seen.items():
            own = [path for path in paths if path in self.index and folder in (None, path.parent)]
            assert own or folder, f"{paths} is not in the index"
            if own:
                self.check(photo, paths, {w for path in own for w in self.index.get(path).tags})
            seen[photo] = set(own)
        for photo, paths in seen.items():
            if paths:
                photo.indexed_at, photo.traces = paths, set()
                photo.ever_at |= paths
                self.stamps |= {stamp_of(path) for path in paths}

    def check(self, photo: Photo, paths: set[Path], found: set[str]) -> None:
        for word in found - photo.given - photo.inherited:
            owner = self.owners[word]
            assert owner.picture == photo.picture, f"{word} passed to another picture: {paths}"
            holders = [p for p in {*self.files.values(), owner} if word in p.given | p.inherited]
            gone = [p for p in holders if any(self.files.get(at) is not p for at in p.indexed_at)]
            gone = gone or word in self.stranded
            # Only the inode tells identical files apart, and only while the index knows both.
            blurred = photo.traces & {"inode", "absence"} or not photo.indexed_at
            in_its_place = any(paths & holder.ever_at for holder in holders)
            assert in_its_place or (gone and blurred), f"{word} passed to a separate copy: {paths}"
            photo.inherited.add(word)
            self.counts["words on a copy that stood in for its original"] += 1
        if missing := photo.given - found:
            moved = not paths & photo.indexed_at
            twins = any(o is not photo and o.picture == photo.picture for o in self.photos)
            twins = twins or photo.inherited & self.stranded  # To the index, its own earlier self.
            untraceable = moved and photo.traces >= {"inode", "bytes"}
            assert untraceable or twins, f"{missing} did not follow their picture to {paths}"
            cause = "moved, retouched and saved anew" if untraceable else "had an identical twin"
            self.counts[f"words left waiting or with a copy: their file {cause}"] += len(missing)
            self.stranded |= missing
            photo.given -= missing
            photo.inherited |= missing

    @property
    def photos(self) -> set[Photo]:
        return {*self.files.values(), *self.owners.values()}

    def tag(self) -> None:
        self.add()
        path = self.random.choice([path for path in self.visible if path in self.index])
        word = f"word-{next(self.numbers)}"
        assert self.index.tag({os.fspath(path): [word]}).added == 1
        self.files[path].given.add(word)
        self.owners[word] = self.files[path]

    def check_nothing_is_lost(self) -> None:
        waiting = {word for picture in self.index.waiting() for word in picture.tags}
        lost = self.owners.keys() - waiting - set(self.index.vocabulary())
        assert not lost, f"lost: {lost}"


def run(steps: int, seed: int, folder: Path) -> collections.Counter[str]:
    library = Library(folder, seed)
    with library.index:
        for step in range(steps):
            library.step()
            if step % 50 == 0:
                library.check_nothing_is_lost()
        library.check_nothing_is_lost()
        assert library.index.check() == []
    return library.counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, count in sorted(run(arguments.steps, arguments.seed, Path(folder)).items()):
            print(f"{count:7,} {name}")


if __name__ == "__main__":
    main()
