"""Starting a real server, and choosing the index to measure on."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import rbir_fast as rbir
from bench import datasets


@contextlib.contextmanager
def running(*words, token=None, python=sys.executable, cwd=None):
    """Run a command of `rbir` that serves, and yield its process and the link that it prints."""
    environment = {name: value for name, value in os.environ.items() if name != "RBIR_TOKEN"}
    environment |= {"RBIR_TOKEN": token} if token else {}
    command = [python, "-m", "rbir_fast", *words, "--port=0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, cwd=cwd
    ) as process:
        try:
            links = (re.search(r"http://\S+", line) for line in process.stdout)
            if (link := next(filter(None, links), None)) is None:
                raise RuntimeError("the server did not start")
            yield process, link[0]
        finally:
            process.terminate()


@contextlib.contextmanager
def serving(database, *options, token=None, **where):
    """Run `rbir serve` on a free port of loopback, and yield its URL once it is ready."""
    options += () if token else ("--no-token",)
    with running("serve", database, *options, token=token, **where) as (_, url):
        yield url


def add_index_option(parser):
    parser.add_argument("--index", type=Path, help="to copy; the default is to index Corel-5K")


@contextlib.contextmanager
def scratch_index(source):
    """Yield an index that may be written to."""
    with tempfile.TemporaryDirectory() as folder:
        descriptor = None
        if source:
            with rbir.Index(source) as original:
                descriptor = original.descriptor
        with rbir.Index(Path(folder, "bench.rbir"), create=True, descriptor=descriptor) as index:
            if source:
                index.merge(source)
            else:
                index.add([photograph.path for photograph in datasets.corel()])
            yield index
