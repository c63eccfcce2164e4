"""The operations by which an index learns words and concepts."""

import dataclasses
from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Response

import rbir_fast as rbir
from rbir_fast.service import answers, parameters
from rbir_fast.service.wire import answer

Training = Annotated[parameters.Training, Depends(parameters.Training.parse)]
Predicting = Annotated[parameters.Predicting, Depends(parameters.Predicting.parse)]
Forgetting = Annotated[parameters.Forgetting, Depends(parameters.Forgetting.parse)]
Lessons = Annotated[list[parameters.Lesson], Body(min_length=1, max_length=1000)]


def add_annotators(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    @api.put("/annotator", response_model=answers.Trained)
    async def train(query: Training) -> Response:
        """Fit an annotator to the given tags, and store it."""
        return await answer(pool, lambda: dataclasses.asdict(index.train(**query.given())))

    @api.put("/predictions", response_model=answers.Predicted)
    async def annotate_all(query: Predicting) -> Response:
        """Store predicted words for the images that pass a filter, so that searches find them."""
        return await answer(pool, lambda: {"images": index.annotate_all(**query.options())})


def add_concepts(api: APIRouter, index: rbir.Index, readers: Executor, writer: Executor) -> None:
    def listed(taught: dict[str | None, int]) -> dict[str, Any]:
        return {"taught": [{"concept": word, "regions": n} for word, n in taught.items()]}

    @api.get("/concepts", response_model=answers.Taught)
    async def taught() -> Response:
        """Say how many regions have been taught for each concept."""
        return await answer(readers, lambda: listed(index.taught()))

    @api.put("/concepts", response_model=answers.Taught)
    async def teach(lessons: Lessons) -> Response:
        """Learn concepts from parts of stored images, and name every region anew."""
        examples = [rbir.Example(**vars(lesson)) for lesson in lessons]
        return await answer(writer, lambda: listed(index.teach(examples)))

    @api.delete("/concepts", response_model=answers.Taught)
    async def forget(query: Forgetting) -> Response:
        """Drop every example of some concepts, or take back the latest teaching."""
        if query.undo == bool(query.concept):
            raise rbir.ArgumentError("give either concepts or undo=true")
        return await answer(
            writer,
            lambda: listed(index.undo_teaching() if query.undo else index.forget(query.concept)),
        )
