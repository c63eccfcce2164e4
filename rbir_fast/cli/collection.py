"""Commands that change or list the images of an index."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "index", index_images)
    parser.add_argument("paths", metavar="PATH", nargs="+", help="images, and folders of them")
    parser.add_argument("--descriptor", choices=common.DESCRIPTORS, help="of a new index; fast")
    parser.add_argument(
        "--metadata", type=common.json_object, metavar="JSON", help="for all these images"
    )
    common.add_workers(parser)

    parser = common.add_command(commands, "remove", remove)
    parser.add_argument("ids", metavar="ID", nargs="+", help="ids, or paths of indexed files")

    parser = common.add_command(commands, "prune", prune)
    parser.add_argument("folder", metavar="FOLDER")

    common.add_command(commands, "list", list_ids)

    parser = common.add_command(commands, "get", get)
    parser.add_argument("id", metavar="ID")
    parser.add_argument(
        "--set-metadata", type=common.json_object, metavar="JSON", help="replace it first"
    )


def index_images(arguments: Namespace) -> int:
    """Add images to an index, which is made if there is none."""
    paths = list(rbir.find_images(*arguments.paths))
    if not paths:
        raise rbir.NotFoundError(f"there are no images in {', '.join(arguments.paths)}")
    items = (rbir.Item(path, path, arguments.metadata) for path in paths)
    with (
        common.open_index(arguments, create=True, descriptor=arguments.descriptor) as index,
        common.progress_bar(len(paths)) as progress,
    ):
        added = index.add(items, workers=arguments.workers, progress=progress)
    return common.report_added(arguments, added)


def remove(arguments: Namespace) -> None:
    """Remove images from an index. Their files are left alone."""
    with common.open_index(arguments) as index:
        ids = [common.stored_id(index, name) for name in arguments.ids]
        if unknown := [id for id in ids if id not in index]:
            raise rbir.NotFoundError(f"no image has the id {unknown[0]!r}, so none was removed")
        removed = index.remove(ids)
    common.report(arguments, {"removed": removed}, [f"{removed} removed"])


def prune(arguments: Namespace) -> None:
    """Remove the images under a folder whose files are gone."""
    with common.open_index(arguments) as index:
        removed = index.prune(arguments.folder)
    common.report(arguments, {"removed": removed}, [*removed, f"{len(removed)} removed"])


def list_ids(arguments: Namespace) -> None:
    """List the ids in an index."""
    with common.open_index(arguments) as index:
        ids = list(index)
    common.report(arguments, ids, ids)


def get(arguments: Namespace) -> None:
    """Show what is stored of one image."""
    with common.open_index(arguments) as index:
        id = common.stored_id(index, arguments.id)
        if arguments.set_metadata is not None:
            index.set_metadata(id, arguments.set_metadata)
        record = index.get(id)
    facts = {name: getattr(record, name) for name in ("id", "path", "size", "metadata", "tags")}
    common.report(arguments, facts, (f"{name}: {value}" for name, value in facts.items()))
