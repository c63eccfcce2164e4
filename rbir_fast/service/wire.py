"""How values travel. Ids can hold the undecodable bytes of a file name, in either direction."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Executor
from typing import Any, Self, get_origin, get_type_hints
from urllib.parse import parse_qs

from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, ValidationError

import rbir_fast as rbir

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)


class Json(JSONResponse):
    """ASCII only, because a lone surrogate has an escape in JSON but no form in UTF-8."""

    def render(self, content: Any) -> bytes:
        return _ENCODER.encode(content).encode()


async def answer(pool: Executor, work: Callable[[], Any]) -> Response:
    """Do the work off the event loop. What is not a response yet is sent as JSON."""

    def respond() -> Response:
        return result if isinstance(result := work(), Response) else Json(result)

    return await asyncio.get_running_loop().run_in_executor(pool, respond)


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Json:
    retry = {"Retry-After": "1"} if status == 503 else {}
    return Json({"detail": detail}, status, {**retry, **(headers or {})})


class Fields(BaseModel):
    """An unknown field is refused, so that a mistyped filter is noticed."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class QueryString(Fields):
    """A model of a whole query string, to be taken as `Depends(Model.parse)`.

    FastAPI's own `Query()` replaces bytes that are not UTF-8, silently keeps the last of a repeated
    parameter, and takes longer over a search's parameters than the search itself does.
    """

    @classmethod
    async def parse(cls, request: Request) -> Self:
        text = request.scope["query_string"].decode(errors="surrogateescape")
        given: dict[str, Any] = parse_qs(text, keep_blank_values=True, errors="surrogateescape")
        for name, values in given.items():
            if (field := cls.model_fields.get(name)) is None:
                known = ", ".join(cls.model_fields)
                raise rbir.ArgumentError(f"query.{name}: unknown; the parameters are {known}")
            if get_origin(field.annotation) is not list:
                if len(values) > 1:
                    raise rbir.ArgumentError(f"query.{name}: can be given only once")
                given[name] = values[0]
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
            raise RequestValidationError(faults) from error

    def given(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in self.model_fields_set}

    @classmethod
    def openapi_parameters(cls) -> list[dict[str, Any]]:
        schema = cls.model_json_schema()
        return [
            {
                "name": name,
                "in": "query",
                "required": name in schema.get("required", ()),
                "schema": own,
            }
            for name, own in schema["properties"].items()
        ]


async def _refuse_repeated_fields(request: Request) -> None:
    """Of two uploads, FastAPI would silently drop the first."""
    form = await request.form()
    if len(form.multi_items()) > len(form):
        raise rbir.ArgumentError("a form field can be given only once: upload one image at a time")


class Route(APIRoute):
    """Documents an operation's `QueryString`, and checks its form."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        for hint in get_type_hints(endpoint).values():
            if _is_kind(hint, QueryString):
                options["openapi_extra"] = {"parameters": hint.openapi_parameters()}
            elif _is_kind(hint, Fields):
                options["dependencies"] = [Depends(_refuse_repeated_fields)]
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Call an operation that takes only a query string directly, which is much quicker."""
        endpoint = self.endpoint
        hints = [hint for name, hint in get_type_hints(endpoint).items() if name != "return"]
        if len(hints) != 1 or not _is_kind(hints[0], QueryString):
            return super().get_route_handler()

        async def handle(request: Request) -> Response:
            response: Response = await endpoint(await hints[0].parse(request))
            return response

        return handle


def _is_kind(hint: Any, kind: type) -> bool:
    return isinstance(hint, type) and issubclass(hint, kind)
