"""How values travel. Ids can hold the undecodable bytes of a file name, in either direction."""

import functools
import io
import json
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, get_origin, get_type_hints
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from PIL import Image
from starlette.datastructures import QueryParams


class Json(JSONResponse):
    """ASCII only, because a lone surrogate has an escape in JSON but no form in UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":"), allow_nan=False).encode()


class Jpeg(Response):
    media_type = "image/jpeg"

    def render(self, content: Image.Image) -> bytes:
        buffer = io.BytesIO()
        content.save(buffer, "JPEG", quality=88)
        return buffer.getvalue()


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Json:
    retry = {"Retry-After": "1"} if status == 503 else {}
    return Json({"detail": detail}, status, {**retry, **(headers or {})})


class LosslessRequest(Request):
    """Reads a byte that is not UTF-8 as `os.fsdecode` does, where Starlette would replace it."""

    @functools.cached_property
    def query_params(self) -> QueryParams:
        query = self.scope["query_string"].decode(errors="surrogateescape")
        return QueryParams([*parse_qsl(query, keep_blank_values=True, errors="surrogateescape")])


class LosslessRoute(APIRoute):
    """Also refuses a repeated parameter, of which FastAPI would silently keep the last."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        single = {
            name
            for model in get_type_hints(self.endpoint).values()
            for name, field in getattr(model, "model_fields", {}).items()
            if get_origin(field.annotation) is not list
        }

        async def handle_losslessly(request: Request) -> Response:
            request = LosslessRequest(request.scope, request.receive)
            for name in single.intersection(request.query_params):
                if len(request.query_params.getlist(name)) > 1:
                    return refusal(422, f"query.{name}: can be given only once")
            return await handle(request)

        return handle_losslessly
