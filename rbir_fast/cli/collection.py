"""Commands that change or list the images of an index."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common, requests

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_MANIFEST_OPTIONS = {
    "encoding": "default: UTF-8",
    "id_column": 'the header of the ids, if it is not "id"',
    "image_column": "the header of the paths, if it is unusual",
}


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "index", index_images)
    parser.add_argument("paths", metavar="PATH", nargs="*", help="images, and folders of them")
    common.add_descriptor(parser, "of a new index")
    meaning = "to merge into that of all these images"
    parser.add_argument("--metadata", type=common.json_object, metavar="JSON", help=meaning)
    parser.add_argument("--positions", action="store_true", help="also read where they were taken")
    common.add_workers(parser)
    mirror = parser.add_argument_group("instead of paths")
    meaning = "make the index mirror this CSV, TSV or JSON Lines file"
    mirror.add_argument("--manifest", metavar="FILE", help=meaning)
    mirror.add_argument("--dry-run", action="store_true", help="only say what that would change")
    common.add_texts(mirror, _MANIFEST_OPTIONS)

    parser = common.add_command(commands, "remove", remove)
    parser.add_argument("ids", metavar="ID", nargs="*", help="ids, or paths of indexed files")
    requests.add_filters(parser)

    parser = common.add_command(commands, "prune", prune)
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--force", action="store_true", help="also those that may be unmounted")

    parser = common.add_command(commands, "waiting", waiting)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--restore", nargs=2, metavar=("NUMBER", "ID"), help="give them to an image"
    )
    meaning = "destroy them; without numbers, all"
    choice.add_argument("--purge", nargs="*", type=int, metavar="NUMBER", help=meaning)

    requests.add_filters(common.add_command(commands, "list", list_ids))

    parser = common.add_command(commands, "get", get)
    parser.add_argument("id", metavar="ID")
    parser.add_argument(
        "--set-metadata", type=common.json_object, metavar="JSON", help="replace it first"
    )


def index_images(arguments: Namespace) -> int:
    """Add images to an index, which is made if there is none."""
    mirroring = {name: getattr(arguments, name) for name in (*_MANIFEST_OPTIONS, "dry_run")}
    if (
        any([arguments.manifest, *mirroring.values()])
        if arguments.paths
        else not arguments.manifest
    ):
        raise rbir.ArgumentError(
            "give the index and then either paths, as in `rbir index photos.rbir ~/Pictures`, "
            "or --manifest with its options"
        )
    total = sum(1 for _ in rbir.find_images(*arguments.paths)) if arguments.paths else None
    options = {name: getattr(arguments, name) for name in ("workers", "metadata", "positions")}
    with (
        common.open_index(
            arguments, create=not arguments.dry_run, descriptor=arguments.descriptor
        ) as index,
        common.progress_bar(total) as progress,
    ):
        options["progress"] = lambda report: progress(report.done, total)
        if arguments.manifest:
            synced = index.sync(arguments.manifest, **options, **mirroring)
            common.note_waiting(arguments, index)
            return common.report_changes(arguments, synced)
        added = index.add(arguments.paths, **options)
        if not added.done:
            raise rbir.NotFoundError(f"there are no images in {', '.join(arguments.paths)}")
    return common.report_changes(arguments, added)


def remove(arguments: Namespace) -> None:
    """Remove images from an index for good, with their words. Their files are left alone."""
    with common.open_index(arguments) as index:
        ids, chosen = (
            [common.stored_id(index, n) for n in arguments.ids],
            requests.filters(arguments, index),
        )
        if unknown := [id for id in ids if id not in index]:
            raise rbir.NotFoundError(f"no image has the id {unknown[0]!r}, so none was removed")
        if not (ids or chosen):
            raise rbir.ArgumentError("give ids or a filter")
        removed = index.remove(ids or None, **chosen)
    common.report(arguments, {"removed": removed}, [f"{removed} removed"])


def prune(arguments: Namespace) -> None:
    """Take out the images under a folder whose files are gone. Their words wait for them."""
    with common.open_index(arguments) as index:
        pruned = index.prune(arguments.folder, force=arguments.force)
        common.note_waiting(arguments, index)
    common.warn_of(arguments, "left", pruned.left)
    summary = f"{len(pruned)} removed"
    summary += f", {len(pruned.left)} left: see --force" if pruned.left else ""
    common.report(arguments, {"removed": pruned, "left": pruned.left}, [*pruned, summary])


def waiting(arguments: Namespace) -> None:
    """List the words that wait for pictures which are out of the index."""
    with common.open_index(arguments) as index:
        if arguments.restore:
            number, id = arguments.restore
            index.restore(
                int(number) if number.isdecimal() else number, common.stored_id(index, id)
            )
        elif arguments.purge is not None:
            index.purge(arguments.purge or None)
        found = index.waiting()
    lines = [f"{w.number}\t{w.id}\t{', '.join(w.tags)}\t{w.metadata or ''}".rstrip() for w in found]
    common.report(arguments, [vars(one) for one in found], [*lines, f"{len(found)} waiting"])


def list_ids(arguments: Namespace) -> None:
    """List the ids in an index."""
    with common.open_index(arguments) as index:
        ids = index.ids(**requests.filters(arguments, index))
    common.report(arguments, ids, ids)


def get(arguments: Namespace) -> None:
    """Show what is stored of one image."""
    with common.open_index(arguments) as index:
        id = common.stored_id(index, arguments.id)
        if arguments.set_metadata is not None:
            index.set_metadata(id, arguments.set_metadata)
        facts = index.get(id).as_dict()
    common.report(arguments, facts, (f"{name}: {value}" for name, value in facts.items()))
