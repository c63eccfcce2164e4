"""The command that serves an index over HTTP."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import secrets
import signal
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common
from rbir_fast.service.settings import Settings

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands

_LOOPBACK = "127.0.0.1"


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "serve", serve, reports=False)
    parser.add_argument("--host", default=_LOOPBACK, help=_LOOPBACK)
    parser.add_argument("--port", type=int, default=8000, help="8000; 0 picks a free one")
    parser.add_argument("--writable", action="store_true", help="allow add, tag and remove")
    parser.add_argument("--create", action="store_true", help="make the index if there is none")
    common.add_descriptor(parser, "of a new index")
    parser.add_argument("--manifest", metavar="FILE", help="what PUT /sync makes the index mirror")
    token = parser.add_mutually_exclusive_group()
    meaning = "the bearer token; or set RBIR_TOKEN. Otherwise one is made"
    token.add_argument("--token-file", metavar="FILE", help=meaning)
    meaning = "on loopback, let every user of this machine in"
    token.add_argument("--no-token", action="store_true", help=meaning)
    parser.add_argument(
        "--processes", type=int, metavar="N", help="default: one per available core"
    )
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="also answer to this name"
    )
    for flag, default, meaning in (
        ("--max-requests", Settings.max_requests, "in progress, beyond which the answer is 503"),
        ("--max-upload-bytes", Settings.max_upload_bytes, "per request"),
    ):
        parser.add_argument(
            flag, type=int, default=default, metavar="N", help=f"{meaning}; {default}"
        )
    common.add_workers(parser)


def serve(arguments: Namespace) -> None:
    """Serve an index over HTTP, with a page to search it in."""
    settings = Settings(
        writable=arguments.writable,
        token=None if arguments.no_token else _token(arguments.token_file),
        manifest=arguments.manifest and os.path.abspath(arguments.manifest),
        hosts=[arguments.host, *arguments.allow_host],
        workers=arguments.workers,
        max_requests=arguments.max_requests,
        max_upload_bytes=arguments.max_upload_bytes,
    )
    where = arguments.port, settings, arguments.host, _processes(arguments)
    with (
        claim(*where, make_token=not arguments.no_token) as run_server,
        common.open_index(
            arguments, create=arguments.create, descriptor=arguments.descriptor
        ) as index,
    ):
        run_server(index)


@contextlib.contextmanager
def claim(
    port: int,
    settings: Settings,
    host: str = _LOOPBACK,
    processes: int = 1,
    *,
    make_token: bool = True,
) -> Iterator[Callable[[rbir.Index], None]]:
    """Take an address, and yield a function that serves an index there until a signal comes."""
    try:
        import python_multipart  # noqa: F401  FastAPI would miss it only later.

        from rbir_fast.service import server
    except ModuleNotFoundError as error:
        raise rbir.RbirError(f'{error}: serving needs the extra, "rbir_fast[serve]"') from error
    if made := make_token and settings.token is None:
        settings = dataclasses.replace(settings, token=secrets.token_urlsafe(24))

    def announce(url: str) -> None:
        link = f"{url}/#token={settings.token}" if made else url
        print(f"ready at {link} ({'writable' if settings.writable else 'read-only'})", flush=True)

    def run(index: rbir.Index) -> None:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        with contextlib.suppress(KeyboardInterrupt):  # It is how a server is meant to end.
            server.warm(index)
            server.run(index, listener, settings, announce, processes)

    with server.bind(host, port, settings) as listener, contextlib.ExitStack() as stack:
        yield run


def _processes(arguments: Namespace) -> int:
    """A model on a GPU cannot be used after a fork."""
    import joblib

    usual = joblib.cpu_count() if arguments.device == "cpu" else 1
    if (count := usual if arguments.processes is None else arguments.processes) < 1:
        raise rbir.ArgumentError(f"processes must be at least 1, not {count}")
    return int(count)


def _token(file: str | None) -> str | None:
    """No option takes the token itself, since other users can read a command line."""
    if file is None:
        return os.environ.get("RBIR_TOKEN")
    try:
        return Path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise rbir.ArgumentError(f"cannot read a token from {file}: {error}") from error
