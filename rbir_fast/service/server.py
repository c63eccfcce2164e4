"""Running the application on a socket."""

import contextlib
import gc
import ipaddress
import socket
from collections.abc import Callable

import uvicorn
from PIL import Image
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

import rbir_fast as rbir
from rbir_fast.service.app import create_app
from rbir_fast.service.settings import Settings

_SHUTDOWN_SECONDS = 10
_MAX_HEAD_BYTES = 1 << 20


class _BoundedHead(HttpToolsProtocol):
    """Uvicorn's fast parser would buffer a request's headers without end, token or no token."""

    _head_bytes: int | None = 0

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.send_400_response("The request's headers are too long.")
                return
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


def bind(host: str, port: int, settings: Settings) -> socket.socket:
    """Claim an address without listening yet, so that a mistake shows before the warm-up."""
    if not 0 <= port < 1 << 16:
        raise rbir.ArgumentError(f"a port is from 0 to 65535, not {port}")
    listener = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        if settings.token is None and not ipaddress.ip_address(address[0]).is_loopback:
            raise rbir.ArgumentError(
                f"other machines could reach {host}, so it needs a token: "
                "set RBIR_TOKEN or pass --token-file"
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        raise rbir.ArgumentError(f"cannot listen on {host!r}, port {port}: {error}") from error
    return listener


def warm(index: rbir.Index) -> None:
    """Load the kernels, this index's model and its table, so that no request waits for them."""
    # `warmup` refuses a cache that cannot be written, but a server should run there too.
    with contextlib.suppress(rbir.StoreError):
        rbir.warmup()
    picture = Image.radial_gradient("L")
    index.segment(picture).outlines()
    index.search_colours(image=picture)
    for box in (None, (0, 0, *picture.size)):
        for hit in index.search(picture, box=box):
            hit.as_dict()
    for word in index.vocabulary()[:1]:
        index.search(keywords=word)
    with contextlib.suppress(rbir.ModelError):
        index.annotate(picture)


def run(
    index: rbir.Index, listener: socket.socket, settings: Settings, ready: Callable[[str], None]
) -> None:
    """Serve until a signal comes. `ready` gets the URL once connections are accepted."""
    config = uvicorn.Config(
        create_app(index, settings),
        http=_BoundedHead,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    gc.freeze()  # Or each full collection stalls every request to walk all that is loaded by now.
    listener.listen(config.backlog)
    host, port = listener.getsockname()[:2]
    ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    uvicorn.Server(config).run([listener])
