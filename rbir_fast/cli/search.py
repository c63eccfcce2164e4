"""Commands that search and segment."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_PLACES = ("top", "middle", "bottom")


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "search", search)
    parser.add_argument("images", metavar="IMAGE", nargs="*", help="one or more examples")
    parser.add_argument("--id", action="append", default=[], help="a stored image as an example")
    parser.add_argument("-k", type=int, default=10, help="how many hits; 10")
    parser.add_argument("--offset", type=int, default=0, help="how many hits to skip")
    parser.add_argument("--max-distance", type=float, metavar="D")
    parser.add_argument("--exact", action="store_true", help="rank every image")
    # For a single search, scanning even a million keys is quicker than loading their graph.
    parser.add_argument("--shortlist", choices=("auto", "scan", "hnsw"), default="scan")
    part = parser.add_argument_group("search by part of the example").add_mutually_exclusive_group()
    part.add_argument("--box", type=common.numbers, metavar="X,Y,WIDTH,HEIGHT")
    part.add_argument("--point", type=common.numbers, metavar="X,Y")
    part.add_argument("--region", type=int, action="append", help="as `rbir segment` numbers them")
    part.add_argument("--mask", metavar="IMAGE", help="of the same size; white marks the part")
    colour = parser.add_argument_group("search by colour").add_mutually_exclusive_group()
    colour.add_argument("--colours", metavar="TEXT", help='such as "60%% #1e90ff, 40%% #f4e3b2"')
    colour.add_argument("--by-colour", action="store_true", help="by the example's colours alone")
    _add_filters(parser)
    common.add_plot(parser)

    parser = common.add_command(commands, "segment", segment, database=False)
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("--descriptor", choices=common.DESCRIPTORS, help="whose concepts to use")
    parser.add_argument("--index", dest="database", metavar="DB", help="use this index's concepts")
    common.add_plot(parser)

    parser = common.add_command(commands, "duplicates", duplicates)
    parser.add_argument("--likeness", type=float, default=0.95, help="0 to 1; higher is stricter")
    common.add_workers(parser)
    _add_filters(parser)


def search(arguments: Namespace) -> None:
    """Find images by example, by part of one, by keyword or by colour."""
    with common.open_index(arguments) as index:
        ids = [common.stored_id(index, name) for name in arguments.id]
        options = _filters(arguments) | {"k": arguments.k, "offset": arguments.offset}
        options["max_distance"] = arguments.max_distance
        part = {"box": arguments.box, "point": arguments.point, "regions": arguments.region}
        if arguments.mask:
            import numpy as np

            part["mask"] = np.asarray(rbir.preview(arguments.mask, 2**31).convert("L")) > 127
        if arguments.colours or arguments.by_colour:
            examples = [*arguments.images, *ids]
            if len(examples) != arguments.by_colour or any(v is not None for v in part.values()):
                raise rbir.ArgumentError("give --colours alone, or --by-colour and one whole image")
            example = {"id": ids[0]} if ids else {"image": examples[0]} if examples else {}
            hits = index.search_colours(arguments.colours, **example, **options)
        else:
            options |= part | {"exact": arguments.exact, "shortlist": arguments.shortlist}
            hits = index.search(arguments.images, id=ids, **options)
    if arguments.plot:
        hits.plot(arguments.plot)
    data = [hit.as_dict() for hit in hits] if arguments.json else None
    common.report(arguments, data, map(_hit_line, hits))


def segment(arguments: Namespace) -> None:
    """Cut an image into regions, and name them."""
    if arguments.database:
        with common.open_index(arguments, descriptor=arguments.descriptor) as index:
            found = index.segment(arguments.image)
    else:
        descriptor = arguments.descriptor or "fast"
        found = rbir.segment(arguments.image, descriptor, **common.settings(arguments))
    if arguments.plot:
        found.plot(arguments.plot)
    lines = (
        f"{r.label}\t{r.area:.0%}\t{r.place}\t{_box(r.box)}\t{r.concept or '-'}"
        for r in found.regions
    )
    common.report(arguments, found.as_dict(), lines)


def duplicates(arguments: Namespace) -> None:
    """List the groups of images that are copies of one picture."""
    with common.open_index(arguments) as index:
        groups = index.duplicates(
            arguments.likeness, workers=arguments.workers, **_filters(arguments)
        )
    lines = [line for group in groups for line in (*group, "")]
    common.report(arguments, groups, [*lines, f"{len(groups)} groups"])


def _add_filters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("filters")
    repeated: dict[str, Any] = {"action": "append", "metavar": "WORD"}
    group.add_argument(
        "--keyword", help="required; a concept may have a place: sky:top", **repeated
    )
    group.add_argument("--exclude", help="a word that hits must not have", **repeated)
    group.add_argument("--source", choices=("tags", "concepts", "predicted"))
    group.add_argument(
        "--where", type=common.json_object, metavar="JSON", help='as {"year": {"gt": 2020}}'
    )
    group.add_argument("--folder", help="only files under this folder")


def _filters(arguments: Namespace) -> dict[str, Any]:
    words = {"keywords": _placed(arguments.keyword), "exclude": _placed(arguments.exclude)}
    return words | {name: getattr(arguments, name) for name in ("source", "where", "folder")}


def _placed(terms: list[str] | None) -> list[str | tuple[str, str]]:
    splits = ((term, *term.rpartition(":")) for term in terms or ())
    return [(word, place) if word and place in _PLACES else term for term, word, _, place in splits]


def _hit_line(hit: rbir.Hit) -> str:
    measure = hit.score if hit.distance is None else hit.distance
    box = [_box(hit.box)] if hit.box else []
    return "\t".join([f"{measure:.4f}", hit.id, *box, ", ".join(hit.keywords)]).rstrip("\t")


def _box(box: tuple[int, ...]) -> str:
    return ",".join(map(str, box))
