"""Commands that teach concepts and show the fuzzy-ID3 tree."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_NONE = "-"  # As `rbir segment` prints it.
_COLUMNS = "path, concept, x, y and, for boxes, width, height"


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "teach", teach)
    parser.add_argument("concept", metavar="CONCEPT", nargs="?", help=f'a word; "{_NONE}" for none')
    parser.add_argument("image", metavar="IMAGE", nargs="?", help="a file, or a stored id")
    parts = parser.add_argument_group("the parts of IMAGE that show it, as many as you like")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parts.add_argument("--box", type=common.numbers, metavar="X,Y,WIDTH,HEIGHT", **repeated)
    parts.add_argument("--point", type=common.numbers, metavar="X,Y", **repeated)
    parts.add_argument("--region", type=int, help="as `rbir segment` numbers them", **repeated)
    other = parser.add_argument_group("instead").add_mutually_exclusive_group()
    other.add_argument("--examples", metavar="CSV", help=f"a file with the columns {_COLUMNS}")
    other.add_argument("--undo", action="store_true", help="take back the latest teaching")
    other.add_argument("--forget", metavar="CONCEPT", help="drop a concept's examples", **repeated)
    other.add_argument("--reset", action="store_true", help="go back to the built-in concepts")

    parser = common.add_command(commands, "tree", tree, database=False)
    parser.add_argument("--examples", metavar="CSV", help=f"learn it from a file of {_COLUMNS}")
    use = parser.add_mutually_exclusive_group()
    use.add_argument("--use-in", metavar="DB", help="name this index's regions with it")
    use.add_argument("--drop-from", metavar="DB", help="go back to this index's default model")
    common.add_plot(parser)


def teach(arguments: Namespace) -> None:
    """Teach an index your own concepts, or with DB alone list what it has been taught."""
    parts = [{"box": box} for box in arguments.box] + [{"point": p} for p in arguments.point]
    parts += [{"regions": region} for region in arguments.region]
    instead = arguments.examples or arguments.undo or arguments.forget or arguments.reset
    if (parts or arguments.concept is not None) and (instead or not (parts and arguments.image)):
        raise rbir.ArgumentError(
            "give CONCEPT IMAGE with a --box, --point or --region, or else one other option alone"
        )
    with common.open_index(arguments) as index:
        if parts:
            # Prefer a file, as it is now. An id serves for an image that has none, or has lost it.
            id = common.stored_id(index, arguments.image)
            stored = id in index and not Path(arguments.image).is_file()
            source = {"id": id} if stored else {"image": arguments.image}
            index.teach([rbir.Example(_concept(arguments.concept), **source, **p) for p in parts])
        elif arguments.examples:
            index.teach(arguments.examples)
        elif arguments.undo:
            index.undo_teaching()
        elif arguments.forget:
            index.forget([_concept(word) for word in arguments.forget])
        elif arguments.reset:
            index.reset_concepts()
        taught = index.taught()
    data = [{"concept": word, "regions": count} for word, count in taught.items()]
    lines = [f"{word or _NONE}\t{count} region(s)" for word, count in taught.items()]
    common.report(arguments, data, lines or ["nothing taught"])


def tree(arguments: Namespace) -> None:
    """Print or draw the fuzzy-ID3 tree of concepts, or use it in an index."""
    settings, file = common.settings(arguments), arguments.examples
    if arguments.drop_from:
        with rbir.Index(arguments.drop_from, **settings) as index:
            index.drop_tree()
        common.report(arguments, None, [f"{index.path} uses its descriptor's own model"])
        return
    if arguments.use_in:
        with rbir.Index(arguments.use_in, **settings) as index:
            learned = index.use_tree(file)
    else:
        learned = rbir.concept_tree(file, limits=settings["limits"])
    common.plot(arguments, learned)
    entropies = ", ".join(f"{name} {bits:.3f}" for name, bits in learned.entropies.items())
    rules = learned.rules()
    common.report(
        arguments, learned.as_dict() | {"rules": rules}, [*rules, f"entropy: {entropies}"]
    )


def _concept(word: str) -> str | None:
    return None if word.strip() == _NONE else word
