"""The ASGI application: the operations and the page, behind the guard."""

import contextlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import rbir_fast as rbir
from rbir_fast.service import answers, learning, reading, writing
from rbir_fast.service.guard import Guard
from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import Route, refusal

_STATIC = Path(__file__).with_name("static")
# The first that fits wins.
_STATUSES = {
    rbir.NotFoundError: 404,
    rbir.ModelError: 409,
    rbir.LimitError: 413,
    rbir.BusyError: 503,
    rbir.StoreError: 500,
    rbir.RbirError: 422,
}
_PROBLEMS = {
    400: "The request or its body cannot be parsed.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin is not allowed, or the server is read-only.",
    404: "An id, a keyword or a field is unknown.",
    408: "The body came too slowly.",
    409: "A model is not trained, or cannot be loaded.",
    413: "The body or the image is above a limit.",
    422: "A parameter is wrong, or the image cannot be read.",
    500: "The index cannot be read or written.",
    503: "The server or the index is busy. Try again after Retry-After.",
}


def create_app(index: rbir.Index, settings: Settings | None = None) -> FastAPI:
    """Return an application for any ASGI server. The caller closes the index afterwards."""
    settings = settings or Settings()
    readers = ThreadPoolExecutor(settings.workers or joblib.cpu_count(), "rbir-reader")
    writer, grouper = ThreadPoolExecutor(1, "rbir-writer"), ThreadPoolExecutor(1, "rbir-grouper")

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with readers, writer, grouper:
            yield

    app = FastAPI(
        title="rbir_fast",
        summary="Region-based image search and annotation.",
        version=version("rbir_fast"),
        lifespan=lifespan,
        # FastAPI's documentation pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={rbir.RbirError: _explain, RequestValidationError: _explain_invalid},
        responses={s: {"model": answers.Problem, "description": d} for s, d in _PROBLEMS.items()},
    )
    api = app.router
    api.route_class = Route
    reading.add_searching(api, index, readers)
    reading.add_listing(api, index, readers, settings)
    reading.add_grouping(api, index, grouper)
    writing.add_images(api, index, writer, settings)
    writing.add_words(api, index, writer)
    learning.add_annotators(api, index, writer)
    learning.add_concepts(api, index, readers, writer)
    _add_public(api)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(Guard, settings=settings)
    if settings.token:
        _declare_token(app.openapi())
    return app


def _add_public(api: APIRouter) -> None:
    @api.get("/health", openapi_extra={"security": []})
    async def health() -> answers.Health:
        """Say that the server is ready. This needs no token, and is answered under overload too."""
        return {"status": "ready"}

    @api.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")


def _declare_token(document: dict[str, Any]) -> None:
    """FastAPI keeps the document that it has made, and knows nothing of the guard."""
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]


async def _explain(_: Request, error: rbir.RbirError) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return refusal(status, str(error))


async def _explain_invalid(_: Request, error: RequestValidationError) -> Response:
    """Name the first few faults, without echoing the input as FastAPI would."""
    faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
    return refusal(422, "; ".join(faults))
