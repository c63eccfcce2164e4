"""A first look: at drawn scenes, which need no extra, at sample photographs, or at one's own."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shlex
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common, serve
from rbir_fast.service.settings import Settings

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_SCENES = 240


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "demo", demo, database=False, reports=False)
    meaning = "where the index and the results go; rbir-demo"
    parser.add_argument("folder", nargs="?", type=Path, default=Path("rbir-demo"), help=meaning)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--samples", action="store_true", help="use scikit-image's photographs")
    source.add_argument("--pictures", type=Path, metavar="FOLDER", help="use your own")
    parser.add_argument("--semantic", action="store_true", help="search by sentences too")
    parser.add_argument("--serve", action="store_true", help="then serve the search page")
    parser.add_argument("--port", type=int, default=8000, help="8000; 0 picks a free one")


def demo(arguments: Namespace) -> None:
    """Index and search drawn scenes, sample photographs or your own pictures."""
    own: Path | None = arguments.pictures and arguments.pictures.absolute()
    if own and not own.is_dir():
        raise rbir.NotFoundError(f"{arguments.pictures} is not a folder")
    name = "samples" if arguments.samples else "scenes"
    if own:  # Two folders may have one name.
        name = f"pictures-{hashlib.sha256(os.fsencode(own)).hexdigest()[:8]}"
    database = arguments.folder / f"{name}{'-semantic' if arguments.semantic else ''}.rbir"
    descriptor = rbir.DESCRIPTORS[-1] if arguments.semantic else None
    with contextlib.ExitStack() as stack:
        if arguments.serve:  # Now, so that a port in use shows before the indexing.
            run_server = stack.enter_context(serve.claim(arguments.port, Settings(writable=True)))
        try:
            arguments.folder.mkdir(parents=True, exist_ok=True)
            settings = common.settings(arguments)
            index = rbir.Index(database, create=True, descriptor=descriptor, **settings)
            stack.enter_context(index).load()
            if own:
                _index_own(index, own)
            else:
                (_tour_samples if arguments.samples else _tour_scenes)(index, arguments.folder)
        except OSError as error:
            cause = f"cannot write in {arguments.folder}: {error.strerror}"
            raise rbir.ArgumentError(cause) from error
        print(f"To browse them at any time: rbir serve {shlex.quote(str(database))} --writable")
        if arguments.serve:
            run_server(index)


def _index_own(index: rbir.Index, folder: Path) -> None:
    """The folder is only read. A second run looks only at what has changed."""
    print(common.printable(f"Indexing {folder}. Ctrl-C goes on with what is done."), flush=True)
    with contextlib.suppress(KeyboardInterrupt), rbir.plain_interrupts():
        with common.progress_bar(None) as show:
            report = index.sync(folder, progress=lambda so_far: show(so_far.done, None))
        common.report_changes(Namespace(json=False), report)


def _tour_samples(index: rbir.Index, folder: Path) -> None:
    from rbir_fast.cli.samples import write_samples

    files = {str(f): sample for f, sample in write_samples(folder.absolute() / "samples").items()}
    index.add(rbir.Item(file, file, {"credit": sample.credit}) for file, sample in files.items())
    index.tag({file: sample.tags for file, sample in files.items()})
    credits = folder / "samples" / "CREDITS.txt"
    print(f"Indexed {len(index)} photographs, details and copies. Their credits are in {credits}.")
    _show_search(index, folder / "samples" / "details" / "coffee-1.jpg", folder)


def _tour_scenes(index: rbir.Index, folder: Path) -> None:
    from rbir_fast.cli.scenes import draw_scene

    (folder / "scenes").mkdir(exist_ok=True)
    for number in range(_SCENES):
        kind, picture = draw_scene(number)
        picture.save(folder / "scenes" / f"{kind}-{number:03}.jpg", quality=90)
    draw_scene(_SCENES)[1].save(query := folder / "query.jpg", quality=90)
    index.describe(query)  # Or the time would include compiling.
    start = time.perf_counter()
    added = index.add(folder / "scenes")
    print(f"Indexed {added.done} drawn scenes in {time.perf_counter() - start:.2f} s.")
    _show_search(index, query, folder)


def _show_search(index: rbir.Index, query: Path, folder: Path) -> None:
    index.segment(query).plot(folder / "regions.png")
    hits = index.search(query, k=7, exclude_ids=[query.absolute()])
    hits.plot(folder / "search.png")
    print(f"The nearest to {query}:")
    for hit in hits:
        print(f"  {hit.distance:.3f}  {Path(hit.id).name}")
    print(f"Look at {folder / 'search.png'} and {folder / 'regions.png'}.")
