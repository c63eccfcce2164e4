"""The `rbir` command: argument parsing and presentation over the public API."""

import argparse
import importlib.util
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

import rbir_fast as rbir
from rbir_fast.cli import annotation, collection, concepts, demo, search, serve, upkeep
from rbir_fast.cli.common import CompileNotice, printable


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 on an error or if some images failed, and 2 on bad usage."""
    arguments = _parse(list(sys.argv[1:] if argv is None else argv))
    _take_over_process(arguments.max_pixels)
    if "workers" in arguments:
        _decode_on_one_thread()
    try:
        with rbir.plain_interrupts():
            code = int(arguments.run(arguments) or 0)
        sys.stdout.flush()
        return code
    except rbir.RbirError as error:
        print(printable(f"rbir: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("rbir: interrupted; what was finished is kept", file=sys.stderr)
        return 130
    except BrokenPipeError:  # As in `rbir list DB | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


def _parse(words: list[str]) -> argparse.Namespace:
    """A command's options may stand anywhere, also before its name."""
    parser = argparse.ArgumentParser(
        "rbir", description="Region-based image search and annotation."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, collection, search, concepts, annotation, upkeep, serve):
        module.register(commands)
    place = next((n for n, word in enumerate(words) if word in commands.choices), None)
    if place is None or (place and not words[0].startswith("-")):
        return parser.parse_args(words)
    command = commands.choices[words.pop(place)]
    # Before Python 3.13, plain parsing misses an optional positional that comes after an option.
    arguments, rest = command.parse_known_args(words)
    return command.parse_intermixed_args(words) if rest else arguments


def _decode_on_one_thread() -> None:
    """Keep two decoders from starting threads of their own beside each worker."""
    from PIL import AvifImagePlugin

    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    for name in ("pillow_heif", "pi_heif"):
        if importlib.util.find_spec(name):
            importlib.import_module(name).options.DECODE_THREADS = 1
            return


def _take_over_process(max_pixels: int) -> None:
    """Set what the library leaves to its host."""
    from PIL import Image

    # Pillow warns at its setting and refuses at twice that. `Limits` refuses at the setting.
    Image.MAX_IMAGE_PIXELS = max_pixels
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logging.basicConfig(format="rbir: %(message)s")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    compiling = logging.getLogger("rbir_fast.kernels.cache")
    compiling.setLevel(logging.INFO)
    compiling.handlers, compiling.propagate = [CompileNotice()], False
