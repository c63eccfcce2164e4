"""Finding the pictures in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from rbir_fast.imaging.formats import RAW_SUFFIXES, looks_like_image

SUFFIXES = RAW_SUFFIXES | frozenset(
    """jpg jpeg jpe jfif mpo png apng webp tif tiff gif bmp avif heic heif hif ppm pgm pbm pnm
    jp2 j2k jpx jpf jxl psd psb""".split()  # noqa: SIM905
)
_UNSUPPORTED = frozenset(
    """svg svgz eps ai ico icns tga exr hdr dds pcx xcf kra ora qoi jxr wdp emf wmf x3f bpg flif jng
    pam pfm pict pct sgi ras xbm xpm wbmp dcm fits""".split()  # noqa: SIM905
)
# Video thumbnails open as small images. Databases are not even opened, because closing a file
# drops the locks that SQLite holds on it in this process.
_NEVER_IMAGES = frozenset(
    """thm xmp aae json lrv mov mp4 db db-shm db-wal sqlite sqlite-shm sqlite-wal sqlite3
    sqlite3-shm sqlite3-wal lock""".split()  # noqa: SIM905
)
_DEVELOPED = frozenset(["jpg", "jpeg", "heic", "heif", "hif"])  # What cameras save beside a RAW.
_SYSTEM_FOLDERS = frozenset(
    {"@eaDir", "__MACOSX", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
)


def walk(root: str, skipped: dict[str, str]) -> Iterator[str]:
    """Yield pictures in name order, and note in `skipped` why any is left out.

    Links to folders are followed once, unless they lead back here. Links to files come last, so
    that a file with several names is met under its own first.
    """
    pending, followed, links = [root], [os.path.realpath(root)], []
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            yield folder  # Reading it will fail, and report why.
            continue
        inner, files = [], []
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                # macOS keeps a file's attributes in a namesake that starts with "._".
                if suffix_of(entry.name) in SUFFIXES and not entry.name.startswith("._"):
                    skipped[entry.path] = "it is hidden: name the file itself to add it"
            elif entry.is_dir(follow_symlinks=False):
                inner.append(entry.path)
            elif entry.is_symlink() and os.path.isdir(entry.path):
                target = os.path.realpath(entry.path)
                above = (Path(os.path.realpath(p)).is_relative_to(target) for p in (folder, root))
                if not any(above) and not any(Path(target).is_relative_to(p) for p in followed):
                    followed.append(target)
                    inner.append(entry.path)
            else:
                files.append(entry)
        for entry in _pictures(files, skipped):
            if entry.is_symlink():
                links.append(entry.path)
            else:
                yield entry.path
        pending += reversed(inner)
    yield from links


def suffix_of(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _pictures(files: list[os.DirEntry[str]], skipped: dict[str, str]) -> Iterator[os.DirEntry[str]]:
    named = [(entry, *entry.name.lower().rpartition(".")[::2]) for entry in files]
    developed = {stem: entry.name for entry, stem, suffix in named if suffix in _DEVELOPED}
    for entry, stem, suffix in named:
        if suffix in RAW_SUFFIXES and stem in developed:
            skipped[entry.path] = f"it is the RAW file of {developed[stem]}, which stands for both"
        elif suffix in SUFFIXES:
            yield entry
        elif suffix in _UNSUPPORTED:
            skipped[entry.path] = f"{suffix.upper()} is not a supported format"
        elif suffix not in _NEVER_IMAGES:
            dangles = entry.is_symlink() and not os.path.exists(entry.path)
            if dangles or looks_like_image(entry.path):
                yield entry
