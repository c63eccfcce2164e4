"""Conditions on metadata."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.metadata import Field, plain_value, to_field

COMPARISONS = ("lt", "lte", "gt", "gte")
_OPERATORS = ("eq", "ne", "in", "exists", *COMPARISONS)


class Condition(NamedTuple):
    """`operator` is "in", "exists" or a comparison. `negated` keeps the images that fail it."""

    name: str
    operator: str
    operands: tuple[Field, ...] = ()
    negated: bool = False


@dataclass(frozen=True)
class Where:
    """All the clauses must hold. One does if all the conditions of any of its alternatives do."""

    clauses: tuple[tuple[tuple[Condition, ...], ...], ...]

    @classmethod
    def of(cls, name: str, value: Any) -> "Where":
        """Check a mapping from fields to conditions, or a list of them, which means "or"."""
        if isinstance(value, Where):
            return value
        choices = value if isinstance(value, list | tuple) and value else [value]
        if not all(isinstance(choice, Mapping) for choice in choices):
            raise ArgumentError(
                f"{name} must map field names to conditions, or be a list of such mappings, "
                f"not {value!r:.80}"
            )
        alternatives = (
            tuple(c for field, tests in choice.items() for c in _conditions(field, tests))
            for choice in choices
        )
        return cls((tuple(alternatives),))

    @classmethod
    def parse(cls, texts: Sequence[str]) -> "Where":
        """Read several pieces of JSON, all of which apply."""
        try:
            values = [json.loads(text) for text in texts]
        except (ValueError, RecursionError) as error:
            raise ArgumentError(
                f'where must be JSON, such as {{"price": {{"lt": 5}}}}: {error}'
            ) from error
        return cls(tuple(cls.of("where", value).clauses[0] for value in values))

    @property
    def fields(self) -> set[str]:
        """The fields that it compares. Asking whether one exists does not count."""
        conditions = (c for clause in self.clauses for choice in clause for c in choice)
        return {condition.name for condition in conditions if condition.operator != "exists"}

    @property
    def passes_all(self) -> bool:
        return all(() in clause for clause in self.clauses)


def _conditions(name: Any, condition: Any) -> list[Condition]:
    arguments.instance("a field name", name, str, "a string")
    tests = condition if isinstance(condition, Mapping) else {"in": condition}
    if not tests:
        raise ArgumentError(f"the condition on {name!r} is empty")
    return [_condition(name, operator, operand) for operator, operand in tests.items()]


def _condition(name: str, operator: Any, operand: Any) -> Condition:
    if operator not in _OPERATORS:
        subject = f"the operator for {name!r} (write nested fields as a.b)"
        arguments.one_of(subject, operator, _OPERATORS)
    if operator == "exists":
        if not isinstance(operand, bool):
            raise ArgumentError(f"'exists' takes true or false, not {operand!r}")
        return Condition(name, operator, negated=not operand)
    if operator in COMPARISONS:
        if isinstance(bound := _operand(operand), bytes):
            raise ArgumentError(f"{operator!r} compares with a number or text, not {operand!r}")
        return Condition(name, operator, (bound,))
    values = [operand] if isinstance(operand, Mapping) else arguments.several(operand)
    return Condition(name, "in", tuple(map(_operand, values)), negated=operator == "ne")


def _operand(given: Any) -> Field:
    value = plain_value(given)
    if isinstance(value, int) and value.bit_length() > 63:
        raise ArgumentError("a filter cannot compare integers from 2^63 up: store them as text")
    if not (isinstance(value, str | int | float) or given is None):
        raise ArgumentError(f"a filter compares text, numbers, booleans or None, not {given!r:.80}")
    return to_field(value)
