"""In a new process, fails if a request loads a kernel that the server's warm-up did not."""

import gc
import sys
from pathlib import Path

from fastapi.testclient import TestClient
from numba.core.dispatcher import Dispatcher

import rbir_fast as rbir
from rbir_fast.service import server
from rbir_fast.service.app import create_app


def loaded_kernels():
    kernels = (found for found in gc.get_objects() if issubclass(type(found), Dispatcher))
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}


def main():
    with rbir.Index(sys.argv[1]) as index, TestClient(create_app(index), "http://localhost") as web:
        server.warm(index)
        warm, id = loaded_kernels(), index.ids()[5]
        for path, parameters in (
            ("/search", {"matches": True}),
            ("/search", {"matches": True, "box": "0,0,50,50"}),
            ("/search", {"exact": True, "region": 0}),
            ("/search", {"by_colour": True, "exclude": "sky"}),
            ("/segment", {}),
            ("/annotate", {}),
        ):
            image = {"image": Path(id).read_bytes()}
            web.get(path, params=parameters | {"id": id}).raise_for_status()
            web.post(path, params=parameters, files=image).raise_for_status()
        web.get("/search?keyword=sky").raise_for_status()
        assert warm
        assert loaded_kernels() == warm, loaded_kernels() - warm


if __name__ == "__main__":
    main()
