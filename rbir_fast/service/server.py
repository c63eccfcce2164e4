"""Running the application on a socket."""

import contextlib
import gc
import ipaddress
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

import rbir_fast as rbir
from rbir_fast.service.app import create_app
from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import refusal

_SHUTDOWN_SECONDS = 10
_MAX_HEAD_BYTES = 1 << 20


class _BoundedHead(HttpToolsProtocol):
    """Uvicorn's fast parser would buffer a request's headers without end, token or no token."""

    _head_bytes: int | None = 0

    def data_received(self, data: Any) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _MAX_HEAD_BYTES:
                self.send_400_response("The request's headers are too long.")
                return
        super().data_received(data)

    def send_400_response(self, msg: str) -> None:
        """In JSON, as every other error is."""
        answer = refusal(400, f"{msg} The address may have up to 64 KiB, and the headers 1 MiB.")
        headers = b"".join(b"%s: %s\r\n" % header for header in answer.raw_headers)
        head = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\n%s\r\n" % headers
        self.transport.write(head + answer.body)
        self.transport.close()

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
                f"other machines could reach {host}, so it needs a token: drop --no-token"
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
    index.load()  # First, so that a missing extra is reported at once.
    # `warmup` refuses a cache that cannot be written, but a server should run there too.
    with contextlib.suppress(rbir.StoreError):
        rbir.warmup()
    for id in index.ids(limit=1):
        index.search(id=id)
        with contextlib.suppress(rbir.ArgumentError):  # Not every descriptor has regions.
            index.segment(id=id).outlines()
            index.search(id=id, by_colour=True)
            index.search(id=id, regions=0)
        with contextlib.suppress(rbir.ModelError):
            index.annotate(id=id)


def run(
    index: rbir.Index,
    listener: socket.socket,
    settings: Settings,
    ready: Callable[[str], None],
    processes: int = 1,
) -> None:
    """Serve until a signal comes. `ready` gets the URL once connections are accepted.

    Several processes are forked from this one, so they share all that it has loaded.
    """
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
    if processes == 1 or not hasattr(os, "fork"):
        uvicorn.Server(config).run([listener])
        return
    children: list[Any] = []
    try:
        while True:  # One that dies is replaced.
            children = [child for child in children if child.is_alive()]
            while len(children) < processes:
                given = index, uvicorn.Server(config), listener
                children.append(
                    multiprocessing.get_context("fork").Process(target=_serve, args=given)
                )
                children[-1].start()
            multiprocessing.connection.wait([child.sentinel for child in children])
            time.sleep(1)  # Or one that dies as it starts would be forked without a pause.
    finally:
        for child in (started := [child for child in children if child.pid]):
            child.terminate()
        for child in started:
            child.join()
        len(index)  # Forking closed its connections, and only the last to close empties the log.


def _serve(index: rbir.Index, server: uvicorn.Server, listener: socket.socket) -> None:
    def outlive_no_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os.kill(os.getpid(), signal.SIGTERM)

    os.setpgrp()  # Ctrl-C then reaches the parent alone, which ends each child once.
    threading.Thread(target=outlive_no_parent, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt), index:
        server.run([listener])
