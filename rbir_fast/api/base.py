"""Opening and closing an index."""

import os
import shutil
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from rbir_fast import arguments
from rbir_fast.concepts.models import load_labeller
from rbir_fast.descriptors.describer import DEFAULT_DESCRIPTOR, Describer
from rbir_fast.descriptors.signature import SPECS, Signature
from rbir_fast.errors import ArgumentError, RbirError, StoreError
from rbir_fast.limits import DEFAULT_LIMITS, Limits
from rbir_fast.pixels.decoding import ImageLike, PathLike
from rbir_fast.store.catalogue import Catalogue
from rbir_fast.store.database import Database, read_state


class IndexBase:
    def __init__(
        self,
        path: PathLike,
        *,
        create: bool = False,
        descriptor: str | None = None,
        model: PathLike | None = None,
        device: str = "cpu",
        limits: Limits = DEFAULT_LIMITS,
        timeout: float = 30,
    ) -> None:
        """Open the index in the folder `path`.

        Args:
            create: Make the index if there is none. An existing one is opened as it is.
            descriptor: "fast" (the default), "paper" or "deep". An existing index knows its own,
                and refuses another.
            model: For "deep", a folder that holds facebook/dinov2-small.
            device: For "deep", PyTorch's name of a device, such as "cuda".
            limits: The largest inputs to accept.
            timeout: How many seconds a write waits for another writer.
        """
        self.path = Path(arguments.absolute(path))
        if not isinstance(limits, Limits):
            raise ArgumentError(f"limits must be an rbir_fast.Limits, not {limits!r}")
        self.limits = limits
        spec = SPECS[arguments.one_of("descriptor", descriptor or DEFAULT_DESCRIPTOR, SPECS)]
        self._made_folder = create and not os.path.lexists(self.path)
        self._database = Database(self.path, *arguments.finite_numbers("timeout", [timeout], 1))
        try:
            state = self._database.open((spec.name, spec.version) if create else None)
            self._check_descriptor(state.descriptor, state.descriptor_version, descriptor)
        except BaseException:
            self._database.close()
            raise
        self._describer = Describer(state.descriptor, str(model) if model else None, device, limits)
        self._spec = self._describer.spec
        self._catalogue = Catalogue(self._database, self._spec, load_labeller)

    @property
    def descriptor(self) -> str:
        return self._spec.name

    def describe(self, image: ImageLike | Signature) -> Signature:
        """Return an image's signature under this index's descriptor, without adding it."""
        return self._describer.describe(image)

    def close(self) -> None:
        """Wait for running transactions, and release the files. Nothing is left to save."""
        self._database.close()
        self._catalogue.release()

    def __len__(self) -> int:
        with self._database.read() as connection:
            return read_state(connection).images

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # A mistyped folder should not leave a new, empty index behind.
        abandoned = self._made_folder and isinstance(error, RbirError) and self._untouched()
        self.close()
        if abandoned and not self._database.is_open_elsewhere():
            shutil.rmtree(self.path, ignore_errors=True)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets its own handle on the same folder."""
        return _reopen, (type(self), self.path, self._describer)

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r}, descriptor={self.descriptor!r})"

    def _untouched(self) -> bool:
        try:
            with self._database.read() as connection:
                return read_state(connection).version == 0
        except StoreError:
            return False

    def _check_descriptor(self, name: str, version: int, wanted: str | None) -> None:
        if name not in SPECS or SPECS[name].version != version:
            raise StoreError(
                f"{self.path} uses descriptor {name!r} version {version}, which this release "
                "does not have: upgrade rbir_fast"
            )
        if wanted not in {None, name}:
            raise StoreError(
                f"{self.path} uses descriptor {name!r}, not {wanted!r}: `rbir convert` changes it"
            )


def _reopen(kind: type[IndexBase], path: Path, settings: Describer) -> IndexBase:
    return kind(path, model=settings.model, device=settings.device, limits=settings.limits)
