"""The `rbir` command: argument parsing and presentation over the public API."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

from rbir_fast.cli import annotation, collection, concepts, demo, search, serve, upkeep
from rbir_fast.cli.common import CompileNotice, printable
from rbir_fast.errors import RbirError, plain_interrupts


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0 on success, 1 on an error or if some images failed, and 2 on bad usage."""
    parser = argparse.ArgumentParser(
        "rbir", description="Region-based image search and annotation."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (demo, collection, search, concepts, annotation, upkeep, serve):
        module.register(commands)
    arguments, rest = parser.parse_known_args(argv)
    if rest:
        # Before Python 3.13, argparse misses an optional positional that comes after an option.
        words = list(sys.argv[1:] if argv is None else argv)
        arguments = commands.choices[words[0]].parse_intermixed_args(words[1:])
    _take_over_process(arguments.max_pixels)
    if "workers" in arguments:
        _decode_on_one_thread()
    try:
        with plain_interrupts():
            code = int(arguments.run(arguments) or 0)
        sys.stdout.flush()
        return code
    except RbirError as error:
        print(printable(f"rbir: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("rbir: interrupted; what was finished is kept", file=sys.stderr)
        return 130
    except BrokenPipeError:  # As in `rbir list DB | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


def _decode_on_one_thread() -> None:
    """Keep two decoders from starting threads of their own beside each worker."""
    import pillow_heif
    from PIL import AvifImagePlugin

    AvifImagePlugin.DEFAULT_MAX_THREADS = pillow_heif.options.DECODE_THREADS = 1


def _take_over_process(max_pixels: int) -> None:
    """Set what the library leaves to its host."""
    from PIL import Image

    # Pillow warns at its setting and refuses at twice that. `Limits` refuses at the setting.
    Image.MAX_IMAGE_PIXELS = max_pixels
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logging.basicConfig(format="rbir: %(message)s")
    compiling = logging.getLogger("rbir_fast.kernels.cache")
    compiling.setLevel(logging.INFO)
    compiling.handlers, compiling.propagate = [CompileNotice()], False
