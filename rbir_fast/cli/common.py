"""What the commands share. Nothing here may import Numba, or `rbir --help` would wait for it."""

from __future__ import annotations

import argparse
import contextlib
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import rbir_fast as rbir

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]

_MAX_PIXELS, _MOST_NOTES = 256_000_000, 5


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
    rare.add_argument("--model", metavar="FOLDER", help="a local copy of the descriptor's model")
    rare.add_argument("--device", default="cpu", help="where that model runs, such as cuda")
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


def add_descriptor(parser: argparse.ArgumentParser, purpose: str, required: bool = False) -> None:
    names = f"{', '.join(rbir.DESCRIPTORS)}, or vectors:N"
    parser.add_argument(
        "--descriptor", metavar="NAME", required=required, help=f"{purpose}: {names}"
    )


def add_texts(group: Any, meanings: Mapping[str, str]) -> None:
    for name, meaning in meanings.items():
        group.add_argument(f"--{name.replace('_', '-')}", help=meaning)


def plot(arguments: argparse.Namespace, result: Any) -> None:
    if arguments.plot:
        result.plot(arguments.plot)


def box(values: tuple[int, ...]) -> str:
    return ",".join(map(str, values))


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `Index`, `describe` and `segment` share."""
    limits = rbir.Limits(pixels=arguments.max_pixels, file_bytes=arguments.max_file_bytes)
    return {"model": arguments.model, "device": arguments.device, "limits": limits}


def open_index(arguments: argparse.Namespace, **options: Any) -> rbir.Index:
    return rbir.Index(arguments.database, **settings(arguments), **options)


def stored_id(index: rbir.Index, name: str) -> str:
    """Let a relative path stand for the id of its file."""
    path = os.path.abspath(name)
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
def progress_bar(total: int | None) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a function of how much is done, and of how much. The bar shows only on a terminal."""
    from tqdm import tqdm

    with tqdm(total=total, unit=" images", disable=None, leave=False) as bar:

        def show(done: int, known: int | None) -> None:
            bar.total = known
            bar.update(done - bar.n)

        yield show


def warn_of(arguments: argparse.Namespace, what: str, reasons: Mapping[str, str]) -> None:
    """List them, unless the JSON does. Failures are listed in full."""
    most = None if what == "failed" else _MOST_NOTES
    for name, reason in list({} if arguments.json else reasons.items())[:most]:
        print(printable(f"{what}: {name}: {reason}"), file=sys.stderr)
    if most and len(reasons) > most and not arguments.json:
        print(f"{what}: {len(reasons) - most} more, which --json lists", file=sys.stderr)


def note_waiting(arguments: argparse.Namespace, index: rbir.Index) -> None:
    if not arguments.json and (count := index.info()["waiting"]):
        print(f"the words of {count} missing picture(s) wait: see `rbir waiting`", file=sys.stderr)


def report_changes(arguments: argparse.Namespace, changes: rbir.AddReport | rbir.SyncReport) -> int:
    facts, counts = vars(changes), []
    for name in ("added", "updated", "unchanged", "removed", "skipped", "failed"):
        if isinstance(count := facts.get(name), dict):
            warn_of(arguments, name, count)
        if count or name in {"added", "unchanged", "failed"}:
            counts.append(f"{len(count) if isinstance(count, dict) else count} {name}")
    dry = "dry run: " if getattr(arguments, "dry_run", False) else ""
    report(arguments, facts, [dry + ", ".join(counts)])
    return 1 if changes.failed else 0
