"""Preparing a graph once, keeping it in the cache, and running it on a device."""

import functools
import os
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from rbir_fast.encoders.constants import FOLDER, load_constants
from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.networks.transformer import Ranges
from rbir_fast.encoders.networks.weights import WEIGHTS, Published, Weights, extra, map_weights
from rbir_fast.kernels import cache
from rbir_fast.model.errors import ModelError

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "mps": "CoreMLExecutionProvider",
}
_ERRORS_ONLY = 3
_loading = threading.RLock()


def once(load: Callable[..., Any]) -> Callable[..., Any]:
    """Remember what is loaded. Threads that ask meanwhile wait, and a failure is not kept."""
    remembered = functools.cache(load)

    @functools.wraps(load)
    def locked(*arguments: Any) -> Any:
        with _loading:
            return remembered(*arguments)

    return locked


@dataclass(frozen=True, eq=False)
class Tower:
    """A network within a model.

    Attributes:
        name: Of its entry in the cache, and of its fitted ranges.
        build: Adds its nodes to a graph, and returns the outputs.
        small: Whether 8 bits would save too little to be worth their error.
    """

    name: str
    model: Published
    build: Callable[[Graph, Weights, Ranges | None], Sequence[str]]
    small: bool = False

    @once
    def session(self, folder: str | None, device: str) -> Any:
        """Return a session that threads can share. It has 8-bit products on the CPU."""
        provider = provider_for(device)  # A mistyped device should not cost a download.
        weights, exact = weights_of(self.model, folder), self.small or device != "cpu"
        entry, recipe = f"{self.name}-{'float32' if exact else 'int8'}", self._recipe()
        content = cache.read(entry)
        if content is None or recipe.encode() not in content[:128]:
            graph, ranges = Graph(), None if exact else load_constants(f"{self.name}-ranges")
            content = graph.serialise(self.build(graph, weights, ranges), recipe)
            cache.write(entry, content)
        return start(content, provider)

    def _recipe(self) -> str:
        """Return a digest of all that the graph is made from."""
        files = [*sorted(Path(__file__).parent.glob("*.py")), *FOLDER.glob(f"{self.name}-*.npz")]
        return xxhash.xxh3_128_hexdigest(b"".join(file.read_bytes() for file in files))


@once
def weights_of(model: Published, folder: str | None) -> Weights:
    return map_weights(model.file(WEIGHTS, folder))


def provider_for(device: str) -> tuple[str, dict[str, str]]:
    """Take "cpu", "cuda", "cuda:1" or "mps"."""
    parsed = re.fullmatch(r"(cpu|cuda|mps)(?:(?<=cuda):([0-9]+))?", device)
    if not parsed:
        raise ModelError(f"the device must be cpu, cuda, cuda:N or mps, not {device!r}")
    if (name := _PROVIDERS[parsed[1]]) not in runtime().get_available_providers():
        raise ModelError(
            f"this ONNX Runtime cannot use the device {device!r}. "
            "For CUDA, uninstall onnxruntime and install onnxruntime-gpu"
        )
    return name, {"device_id": parsed[2]} if parsed[2] else {}


def start(content: bytes, provider: tuple[str, dict[str, str]]) -> Any:
    options = runtime().SessionOptions()
    options.intra_op_num_threads = 1  # Each worker has a core, and no pool breaks in a fork.
    options.log_severity_level = _ERRORS_ONLY
    try:
        session = runtime().InferenceSession(content, options, [provider], enable_fallback=False)
    except Exception as error:  # The runtime's errors have no root of their own.
        raise ModelError(f"cannot start {provider[0]}: {error}") from error
    if provider[0] not in session.get_providers():
        raise ModelError(f"cannot start {provider[0]}: are its driver and libraries installed?")
    return session


def runtime() -> Any:
    """Import ONNX Runtime, which would otherwise report its use over the network."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    module = extra("onnxruntime")
    module.disable_telemetry_events()  # The host may have imported it already.
    return module
