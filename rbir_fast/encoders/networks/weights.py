"""Finding a published model's files, and making sure that they hold that model."""

import hashlib
import importlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbir_fast.kernels import cache
from rbir_fast.kernels.arrays import F32
from rbir_fast.model.errors import ModelError

WEIGHTS = "model.safetensors"
Weights = Mapping[str, F32]


def extra(module: str) -> Any:
    """Import a package of the "deep" extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ModelError(
            f'this descriptor needs the extra: pip install "rbir_fast[deep]" ({error})'
        ) from error


@dataclass(frozen=True, eq=False)
class Published:
    """One revision of a model on the Hugging Face hub. The fitted constants suit it alone.

    Attributes:
        digests: What `digest_of` gives for each file that is needed.
    """

    name: str
    revision: str
    digests: Mapping[str, str]

    def file(self, name: str, folder: str | None) -> Path:
        """Return a verified file from the folder, or else from the hub's cache or the hub."""
        if folder is None:
            path = self._from_hub(name)
            if not self._is_right(path) and not self._is_right(self._from_hub(name, afresh=True)):
                raise ModelError(f"the download of {self.name} is damaged: try again ({path})")
            return path
        if not Path(folder).is_dir():
            raise ModelError(f"the model folder {folder} does not exist")
        if not (path := Path(folder, name)).is_file():
            raise ModelError(f"the model folder {folder} lacks the file {name} of {self.name}")
        if not self._is_right(path):
            raise ModelError(f"{folder} does not hold the weights of {self.name}: {name} differs")
        return path

    def _from_hub(self, name: str, afresh: bool = False) -> Path:
        hub = extra("huggingface_hub")
        cached = hub.try_to_load_from_cache(self.name, name, revision=self.revision)
        if isinstance(cached, str) and not afresh:
            return Path(cached)
        try:
            return Path(
                hub.hf_hub_download(self.name, name, revision=self.revision, force_download=afresh)
            )
        except Exception as error:  # Each of the hub's transports has errors of its own.
            raise ModelError(
                f"cannot download {name} of {self.name}. Try again, or give a folder that holds "
                f"it as model= or --model. The cause: {error}"
            ) from error

    def _is_right(self, path: Path) -> bool:
        """Reading a large file takes seconds, so the cache remembers one that has passed."""
        try:
            stat, digest = path.stat(), self.digests[path.name]
            stamp = f"{digest} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}".encode()
            entry = f"verified-{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]}"
            if cache.read(entry) != stamp:
                if digest_of(path) != digest:
                    return False
                cache.write(entry, stamp)
        except OSError as error:
            raise ModelError(f"cannot read the model: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError):
            return False
        return True


def digest_of(path: Path) -> str:
    """Return a file's SHA-256. For weights it covers the tensors, however they were saved."""
    if path.name != WEIGHTS:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    digest = hashlib.sha256()
    for name, tensor in sorted(map_weights(path).items()):
        digest.update(f"{name} {tensor.shape}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()


def map_weights(path: Path) -> Weights:
    """Map a safetensors file of float32, so that only the rows that are used take memory."""
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int(content[:8].view("<u8")[0])
    header = json.loads(content[8 : min(start, 1 << 20)].tobytes())
    header.pop("__metadata__", None)
    return {
        name: content[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
        for name, tensor in header.items()
    }
