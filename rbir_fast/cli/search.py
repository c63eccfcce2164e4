"""Commands that search, segment and group."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common, requests

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_SHOWN_PER_CLUSTER = 5


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "search", search)
    requests.add_request(parser)
    common.add_plot(parser)

    parser = common.add_command(commands, "segment", segment, database=False)
    parser.add_argument("image", metavar="IMAGE")
    common.add_descriptor(parser, "whose regions and concepts to use")
    parser.add_argument("--index", dest="database", metavar="DB", help="use this index's")
    common.add_plot(parser)

    parser = common.add_command(commands, "duplicates", duplicates)
    meaning = "0.99 leaves out edited copies, and 0.8 adds similar pictures"
    parser.add_argument("--likeness", type=float, default=0.95, help=meaning)
    parser.add_argument("--kinds", action="store_true", help="say what each copy is to the first")
    common.add_workers(parser)
    common.add_plot(parser)
    requests.add_filters(parser)

    parser = common.add_command(commands, "clusters", clusters)
    parser.add_argument("n", metavar="N", type=int, help="how many")
    common.add_plot(parser)
    requests.add_filters(parser)


def search(arguments: Namespace) -> None:
    """Find images by example, part of one, text, keyword, colour or filter."""
    with common.open_index(arguments) as index:
        for name in arguments.image:
            if not (os.path.splitext(name)[1] or os.path.lexists(name)):  # noqa: PTH122
                raise rbir.ImageError(f"{name} is no file: for words, use --text or --keyword")
        hits = index.run(requests.parse(rbir.Request, arguments, index))
    if not (hits or arguments.json):
        print("nothing matches", file=sys.stderr)
    common.plot(arguments, hits)
    data = [hit.as_dict() for hit in hits] if arguments.json else None
    common.report(arguments, data, map(_hit_line, hits))


def segment(arguments: Namespace) -> None:
    """Cut an image into regions, and name them."""
    if arguments.database:
        with common.open_index(arguments, descriptor=arguments.descriptor) as index:
            found = index.segment(arguments.image)
    else:
        descriptor = arguments.descriptor or rbir.DESCRIPTORS[0]
        found = rbir.segment(arguments.image, descriptor, **common.settings(arguments))
    common.plot(arguments, found)
    lines = (
        f"{r.label}\t{r.area:.0%}\t{r.place}\t{common.box(r.box)}\t{r.concept or '-'}"
        for r in found.regions
    )
    common.report(arguments, found.as_dict(), lines)


def duplicates(arguments: Namespace) -> None:
    """List the groups of copies, each with the one to keep first. No file is deleted."""
    with common.open_index(arguments) as index, common.progress_bar(None) as progress:
        chosen = requests.filters(arguments, index)
        groups = index.duplicates(
            arguments.likeness, workers=arguments.workers, progress=progress, **chosen
        )
    common.plot(arguments, groups)
    data, lines = list[object](), []
    for group in groups:
        kinds = getattr(group, "kinds")  # noqa: B009
        data.append({"ids": group, "kinds": kinds} if arguments.kinds else group)
        labels = ["keep\t", *(f"{kind}\t" for kind in kinds[1:])]
        lines += [
            *(label * arguments.kinds + id for label, id in zip(labels, group, strict=True)),
            "",
        ]
    common.report(arguments, data, [*lines, f"{len(groups)} groups"])


def clusters(arguments: Namespace) -> None:
    """Divide the images into groups of like ones, and list the most typical of each."""
    with common.open_index(arguments) as index:
        groups = index.clusters(arguments.n, **requests.filters(arguments, index))
    common.plot(arguments, groups)
    lines = (
        line for ids in groups for line in (f"{len(ids)} images", *ids[:_SHOWN_PER_CLUSTER], "")
    )
    common.report(arguments, groups, lines)


def _hit_line(hit: rbir.Hit) -> str:
    measure = hit.score if hit.distance is None else hit.distance
    cells = ["-" if measure is None else f"{measure:.4f}", hit.id]
    cells += [common.box(hit.box)] if hit.box else []
    return "\t".join([*cells, ", ".join(hit.keywords)]).rstrip("\t")
