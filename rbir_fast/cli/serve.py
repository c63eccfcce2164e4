"""The command that serves an index over HTTP."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import rbir_fast as rbir
from rbir_fast.cli import common
from rbir_fast.service.settings import Settings

if TYPE_CHECKING:
    from rbir_fast.cli.common import Commands


def register(commands: Commands) -> None:
    parser = common.add_command(commands, "serve", serve, reports=False)
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs a token")
    parser.add_argument("--port", type=int, default=8000, help="8000; 0 picks a free one")
    parser.add_argument("--writable", action="store_true", help="allow add, tag and remove")
    parser.add_argument("--create", action="store_true", help="make the index if there is none")
    parser.add_argument("--descriptor", choices=common.DESCRIPTORS, help="of a new index; fast")
    parser.add_argument("--token-file", metavar="FILE", help="the bearer token; or set RBIR_TOKEN")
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
        token=_token(arguments.token_file),
        hosts=[arguments.host, *arguments.allow_host],
        workers=arguments.workers,
        max_requests=arguments.max_requests,
        max_upload_bytes=arguments.max_upload_bytes,
    )
    try:
        import python_multipart  # noqa: F401  FastAPI would miss it only later.

        from rbir_fast.service import server
    except ModuleNotFoundError as error:
        raise rbir.RbirError(f'{error}: serving needs the extra, "rbir_fast[serve]"') from error

    def announce(url: str) -> None:
        print(f"ready at {url} ({'writable' if settings.writable else 'read-only'})", flush=True)

    creating = {"create": arguments.create, "descriptor": arguments.descriptor}
    with (
        server.bind(arguments.host, arguments.port, settings) as listener,
        common.open_index(arguments, **creating) as index,
    ):
        server.warm(index)
        with contextlib.suppress(KeyboardInterrupt):  # It is how a server is meant to end.
            server.run(index, listener, settings, announce)


def _token(file: str | None) -> str | None:
    """No option takes the token itself, since other users can read a command line."""
    if file is None:
        return os.environ.get("RBIR_TOKEN")
    try:
        return Path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise rbir.ArgumentError(f"cannot read a token from {file}: {error}") from error
