"""Random ids and bytes would all be refused at once, so most requests are given real ones."""

import itertools
from pathlib import Path

import schemathesis

turns = itertools.cycle([True, True, False])


@schemathesis.hook
def before_call(context, case, kwargs):
    if not next(turns) or case.method == "DELETE":
        return
    if isinstance(case.body, dict) and "image" in case.body:
        case.body["image"] = Path("picture.jpg").read_bytes()
    if isinstance(case.query, dict) and "id" in case.query:
        case.query["id"] = "known"


@schemathesis.hook
def after_call(context, case, response):
    if response.status_code == 200:
        with Path("answered.txt").open("a") as file:
            print(case.operation.label, file=file)
