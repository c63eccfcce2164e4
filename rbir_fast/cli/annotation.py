"""Commands for tags, annotators and palettes."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_METHODS = ("holistic", "rules")
_WORD = re.compile(r"[^,\s](?:[^,]*[^,\s])?")  # Between commas, without the spaces around it.
_FILE_OPTIONS = {
    "encoding": "default: UTF-8",
    "separators": 'the characters between the words in a cell; default ",;|"',
    "id_column": "the header of the images' column, if it is unusual",
    "tag_column": "the header of the words' column, if it is unusual",
}


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "tag", tag)
    parser.add_argument("source", metavar="FILE|ID", help="a CSV, TSV or JSON Lines file; or an id")
    parser.add_argument("words", metavar="WORD", nargs="*", help="the words for that id")
    parser.add_argument("--person", default="", help="who gives the words")
    parser.add_argument("--replace", action="store_true", help="drop that person's earlier words")
    common.add_texts(parser, _FILE_OPTIONS)

    parser = common.add_command(commands, "untag", untag)
    parser.add_argument("id", metavar="ID")
    parser.add_argument("words", metavar="WORD", nargs="*", help="default: all of its tags")
    parser.add_argument("--reject", action="store_true", help="and never predict them for it")

    parser = common.add_command(commands, "export-tags", export_tags)
    parser.add_argument("file", metavar="FILE", nargs="?", help="ends in .csv, .tsv or .jsonl")
    parser.add_argument("--predicted", action="store_true", help="include predicted words")
    parser.add_argument("--sidecars", action="store_true", help="write .xmp files instead")
    parser.add_argument("--short-names", action="store_true", help="call them a.xmp, not a.jpg.xmp")

    parser = common.add_command(commands, "train", train)
    parser.add_argument("--method", choices=_METHODS, default=_METHODS[0])
    common.add_workers(parser)

    parser = common.add_command(commands, "annotate", annotate)
    parser.add_argument("image", metavar="IMAGE", nargs="?")
    parser.add_argument("--id", help="a stored image")
    parser.add_argument("-n", type=int, help="how many words; 5, or all of --words")
    parser.add_argument("--method", choices=_METHODS, help="default: the one trained last")
    parser.add_argument(
        "--words",
        metavar="WORD",
        nargs="+",
        action="extend",
        help="score these instead, as cat sofa or cat,sofa, and print a box for each",
    )
    parser.add_argument("--plot", metavar="FILE", help="also save similar images and their words")
    whole = parser.add_argument_group("the whole index")
    whole.add_argument("--all", action="store_true", help="store words for the untagged images")
    whole.add_argument("--tagged", action="store_true", help="and for the tagged ones")
    whole.add_argument("--min-score", type=float, default=0.1, metavar="S", help="default 0.1")
    whole.add_argument("--folder", help="only files under this folder")
    common.add_workers(parser)

    parser = common.add_command(commands, "palette", palette, database=False)
    parser.add_argument("image", metavar="IMAGE")
    parser.add_argument("--box", type=common.numbers, metavar="X,Y,WIDTH,HEIGHT")
    common.add_plot(parser)


def tag(arguments: Namespace) -> int:
    """Give words to one image, or to many from a file."""
    options = {name: getattr(arguments, name) for name in (*_FILE_OPTIONS, "person", "replace")}
    with common.open_index(arguments) as index:
        id = common.stored_id(index, arguments.source)
        if id in index and not arguments.words:
            raise rbir.ArgumentError(f"{arguments.source} is an image: give its words after it")
        named = [word for word in arguments.words if common.stored_id(index, word) in index]
        if files := [word for word in named if os.path.isfile(word)]:  # noqa: PTH113
            raise rbir.ArgumentError(f"{files[0]} is an image: tag one at a time, or from a table")
        words = "\n".join(arguments.words)
        report = index.tag({id: words} if arguments.words else arguments.source, **options)
    common.warn_of(arguments, "failed", report.failed)
    summary = f"{report.added} tags added to {report.images} images, {len(report.failed)} failed"
    summary += f", {report.predicted} predicted words passed over" if report.predicted else ""
    common.report(arguments, vars(report), [summary])
    return 1 if report.failed else 0


def untag(arguments: Namespace) -> None:
    """Take given words off an image."""
    with common.open_index(arguments) as index:
        id = common.stored_id(index, arguments.id)
        count = sum(index.untag(id, words) for words in arguments.words or [None])
        if arguments.reject:
            index.reject(id, arguments.words)
    common.report(arguments, {"removed": count}, [f"{count} tags removed"])


def export_tags(arguments: Namespace) -> int:
    """Write the tags to a CSV, TSV or JSON Lines file, or to XMP sidecars."""
    if bool(arguments.file) == arguments.sidecars or (arguments.sidecars and arguments.predicted):
        raise rbir.ArgumentError("give either a file, or --sidecars, which hold no predictions")
    with common.open_index(arguments) as index:
        if arguments.file:
            count = index.export_tags(arguments.file, predicted=arguments.predicted)
            common.report(arguments, {"exported": count}, [f"{count} tags exported"])
            return 0
        report = index.export_sidecars(short_names=arguments.short_names)
    common.warn_of(arguments, "failed", report.failed)
    summary = f"{report.written} sidecars written, {len(report.failed)} failed"
    common.report(arguments, vars(report), [summary])
    return 1 if report.failed else 0


def train(arguments: Namespace) -> None:
    """Fit an annotator to the tagged images."""
    with common.open_index(arguments) as index:
        report = index.train(arguments.method, workers=arguments.workers)
    summary = f"{report.method}: learned {len(report.words)} words from {report.images} images"
    summary += f"; left out {len(report.left_out)} words" if report.left_out else ""
    common.report(arguments, vars(report), [summary])


def annotate(arguments: Namespace) -> None:
    """Predict words for an image, or store them for all untagged images."""
    if bool(arguments.image) + bool(arguments.id) + arguments.all != 1:
        raise rbir.ArgumentError("give one of an image, --id and --all")
    if arguments.all and (arguments.plot or arguments.words):
        raise rbir.ArgumentError("--plot and --words go with one image, not with --all")
    if arguments.plot and arguments.words:
        raise rbir.ArgumentError("to draw a word's box, use `rbir search DB --text WORD --plot`")
    if not arguments.all and (arguments.tagged or arguments.folder):
        raise rbir.ArgumentError("--tagged and --folder go with --all")
    with common.open_index(arguments) as index:
        if arguments.all:
            names = ("n", "min_score", "tagged", "method", "workers", "folder")
            given = {name: getattr(arguments, name) for name in names}
            count = index.annotate_all(**{n: v for n, v in given.items() if v is not None})
            common.report(arguments, {"annotated": count}, [f"{count} images annotated"])
            return
        id = arguments.id and common.stored_id(index, arguments.id)
        words = arguments.words and _WORD.findall(",".join(arguments.words))
        tags = index.annotate(
            arguments.image, arguments.n, id=id, method=arguments.method, words=words
        )
        if arguments.plot:
            index.search(arguments.image, id=id).plot(arguments.plot)
    lines = (f"{found.score:.3f}\t{found.word}\t{_evidence(found)}" for found in tags)
    common.report(arguments, [found.as_dict() for found in tags], lines)


def palette(arguments: Namespace) -> None:
    """Print an image's dominant colours."""
    limits = common.settings(arguments)["limits"]
    found = rbir.palette(arguments.image, box=arguments.box, limits=limits)
    common.plot(arguments, found)
    lines = (f"{colour.share:.1%}\t{colour.hex}" for colour in found.colours)
    common.report(arguments, found.as_dict(), lines)


def _evidence(found: rbir.Tag) -> str:
    return common.box(found.box) if found.box else str(found.rule or ", ".join(found.examples))
