"""Commands that look after an index as a whole."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands


def register(commands: Commands) -> None:
    common.add_command(commands, "info", info)
    common.add_command(commands, "check", check)
    common.add_workers(common.add_command(commands, "optimise", optimise, reports=False))

    parser = common.add_command(commands, "relocate", relocate)
    parser.add_argument("old", metavar="OLD", help="where the photographs were")
    parser.add_argument("new", metavar="NEW", help="where they are now")

    parser = common.add_command(commands, "merge", merge)
    parser.add_argument("others", metavar="OTHER", nargs="+", help="the indexes to copy from")

    parser = common.add_command(commands, "convert", convert)
    parser.add_argument("target", metavar="NEW_DB")
    common.add_descriptor(parser, "of the new index", required=True)
    common.add_workers(parser)

    common.add_command(commands, "warmup", warmup, database=False, reports=False)


def info(arguments: Namespace) -> None:
    """Summarise an index."""
    with common.open_index(arguments) as index:
        facts = index.info()
    common.report(arguments, facts, (f"{name}: {value}" for name, value in facts.items()))


def check(arguments: Namespace) -> int:
    """Verify an index. `rbir optimise` rebuilds damaged derived files."""
    with common.open_index(arguments) as index:
        problems = index.check()
    common.report(arguments, {"ok": not problems, "problems": problems}, problems or ["ok"])
    return 1 if problems else 0


def optimise(arguments: Namespace) -> None:
    """Rebuild the graph and the other derived files."""
    with common.open_index(arguments) as index:
        index.optimise(workers=arguments.workers)


def relocate(arguments: Namespace) -> None:
    """Point an index at photographs that have moved."""
    with common.open_index(arguments) as index:
        moved = index.relocate(arguments.old, arguments.new)
    if not moved:
        raise rbir.NotFoundError(f"the index has no image under {arguments.old}")
    common.report(arguments, {"moved": moved}, [f"{moved} moved"])


def merge(arguments: Namespace) -> None:
    """Copy other indexes into one, which is made if there is none."""
    with rbir.Index(arguments.others[0]) as first:
        index = first.create_like(arguments.database)
    with index:
        merged = sum(index.merge(other) for other in arguments.others)
    common.report(arguments, {"merged": merged}, [f"{merged} merged"])


def convert(arguments: Namespace) -> int:
    """Copy an index to another descriptor, with its words and models."""
    with (
        common.open_index(arguments) as index,
        common.progress_bar(total := len(index)) as progress,
    ):
        added = index.convert(
            arguments.target,
            arguments.descriptor,
            model=arguments.model,
            device=arguments.device,
            workers=arguments.workers,
            progress=lambda report: progress(report.done, total),
        )
    return common.report_changes(arguments, added)


def warmup(_: Namespace) -> None:
    """Compile the kernels and plan the FFTs now, as in a container build."""
    print(f"ready; the cache is {rbir.warmup()}")
