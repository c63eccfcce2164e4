"""A tour that needs no photographs: it draws landscapes, indexes them and searches them."""

from __future__ import annotations

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_SCENES = 240


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "demo", demo, database=False, reports=False)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("rbir-demo"))


def demo(arguments: Namespace) -> None:
    """Draw some scenes, index them, search them, and save pictures of the results."""
    from rbir_fast.cli.scenes import draw_scene

    folder: Path = arguments.folder
    query = folder / "query.jpg"
    try:
        (folder / "scenes").mkdir(parents=True, exist_ok=True)
        for number in range(_SCENES):
            kind, picture = draw_scene(number)
            picture.save(folder / "scenes" / f"{kind}-{number:03}.jpg", quality=90)
        draw_scene(_SCENES)[1].save(query, quality=90)
    except OSError as error:
        raise rbir.ArgumentError(f"cannot write in {folder}: {error.strerror}") from error

    rbir.segment(query).plot(folder / "regions.png")
    with rbir.Index(folder / "scenes.rbir", create=True) as index:
        start = time.perf_counter()
        added = index.add(folder / "scenes")
        print(f"Indexed {added.done} drawn scenes in {time.perf_counter() - start:.2f} s.")
        hits = index.search(query, k=7)
    hits.plot(folder / "search.png")
    print(f"The nearest to {query}:")
    for hit in hits:
        print(f"  {hit.distance:.3f}  {Path(hit.id).name}")
    print(f"Look at {folder / 'search.png'} and {folder / 'regions.png'}.")
