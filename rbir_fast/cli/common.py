"""What the commands share. Nothing here may import Numba, or `rbir --help` would wait for it."""

from __future__ import annotations

import argparse
import contextlib
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import rbir_fast as rbir

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]

DESCRIPTORS = ("fast", "paper", "deep")
_MAX_PIXELS = 256_000_000


class CompileNotice(logging.Handler):
    """Says once why the first run is slow."""

    def emit(self, record: logging.LogRecord) -> None:
        self.setLevel(logging.WARNING)
        print("rbir: compiling for this machine, once; it takes under a minute", file=sys.stderr)


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    *,
    database: bool = True,
    reports: bool = True,
) -> argparse.ArgumentParser:
    """Add a subcommand, described by its function's docstring, with the options that all have."""
    parser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    if database:
        parser.add_argument("database", metavar="DB", help="the index, a folder")
    if reports:
        parser.add_argument("--json", action="store_true", help="print JSON")
    rare = parser.add_argument_group("settings")
    rare.add_argument("--model", metavar="FOLDER", help='a local copy of the "deep" model')
    rare.add_argument("--device", default="cpu", help='where "deep" runs, such as cuda')
    for flag, default in (
        ("--max-pixels", _MAX_PIXELS),
        ("--max-file-bytes", rbir.Limits.file_bytes),
    ):
        rare.add_argument(flag, type=int, default=default, metavar="N", help="default %(default)s")
    return parser


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="default: every available core")


def add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", metavar="FILE", help="also save a picture, such as out.png")


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `Index`, `describe` and `segment` share."""
    limits = rbir.Limits(pixels=arguments.max_pixels, file_bytes=arguments.max_file_bytes)
    return {"model": arguments.model, "device": arguments.device, "limits": limits}


def open_index(arguments: argparse.Namespace, **options: Any) -> rbir.Index:
    return rbir.Index(arguments.database, **settings(arguments), **options)


def stored_id(index: rbir.Index, name: str) -> str:
    """Let a relative path stand for the id of its file."""
    path = os.path.abspath(name)  # noqa: PTH100
    return path if name not in index and path in index else name


def numbers(text: str) -> list[float]:
    """Parse "10,20,30" for argparse."""
    return [float(number) for number in text.replace(",", " ").split()]


def json_object(text: str) -> dict[str, Any]:
    """Parse '{"year": 2020}' for argparse."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"not valid JSON: {error}") from error
    if not isinstance(parsed, dict):
        raise argparse.ArgumentTypeError('expected a JSON object, such as {"year": 2020}')
    return parsed


def report(arguments: argparse.Namespace, data: Any, lines: Iterable[str]) -> None:
    """Print `data` as JSON if that was asked for, and otherwise the lines."""
    if arguments.json:
        print(json.dumps(data, indent=2))
    else:
        for line in lines:
            print(printable(line))


def printable(text: str) -> str:
    """Keep names and tags from driving the terminal, or from posing as further lines."""
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udc7f]", lambda m: ascii(m[0])[1:-1], text)


@contextlib.contextmanager
def progress_bar(total: int) -> Iterator[Callable[[rbir.AddReport], None]]:
    """Yield a callback for `add`. The bar shows only on a terminal."""
    from tqdm import tqdm

    with tqdm(total=total, unit=" images", disable=None, leave=False) as bar:

        def show(progress: rbir.AddReport) -> None:
            bar.update(progress.done - bar.n)

        yield show


def report_added(arguments: argparse.Namespace, added: rbir.AddReport) -> int:
    if not arguments.json:
        for id, reason in added.failed.items():
            print(printable(f"failed: {id}: {reason}"), file=sys.stderr)
    summary = f"{added.added} added, {added.unchanged} unchanged, {len(added.failed)} failed"
    report(arguments, vars(added), [summary])
    return 1 if added.failed else 0
