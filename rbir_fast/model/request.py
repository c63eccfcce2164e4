"""What a search asks for. Each option is declared here once, for every interface."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from rbir_fast.model import arguments, options
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.options import Option, Term
from rbir_fast.model.where import Where

SOURCES = ("tags", "concepts", "predicted")
PARTS = ("box", "mask", "point", "regions")


def _option(default: Any, check: Callable[[str, Any], Any], help: str, **form: Any) -> Any:
    option = Option(form.pop("flag", ""), help, check, **form)
    return field(default=default, metadata={"option": option})


def _switch(default: bool, help: str) -> Any:
    return _option(default, arguments.flag, help, kind=bool)


def _choice(default: str | None, choices: Sequence[str], help: str) -> Any:
    check = functools.partial(arguments.one_of, choices=choices)
    return _option(default, check, help, choices=choices)


def _words(help: str, flag: str) -> Any:
    return _option((), options.terms, help, flag=flag, many=True, parse=options.parse_terms)


def _unchecked(_name: str, value: Any) -> Any:
    """For pictures and colours, which the stage that reads them checks."""
    return value


@dataclass(frozen=True, init=False, eq=False)
class Filters:
    """Which images count. All the filters apply, and do so before the top k is cut."""

    keywords: tuple[Term, ...] = _words(
        'Words that an image must all have. A concept may have a place: {"sky": "top"} in Python, '
        "and sky:top elsewhere",
        "keyword",
    )
    exclude: tuple[Term, ...] = _words("Words that it must not have", "exclude")
    source: str | None = _choice(None, SOURCES, "Match words against this source only")
    where: Where | None = _option(
        None,
        Where.of,
        'Conditions on metadata, as {"price": {"lt": 50}}. A list of such means "or"',
        many=True,
        parse=Where.parse,
    )
    folder: str | None = _option(
        None, lambda _, path: arguments.absolute(path), "Only files under this folder"
    )
    ids: tuple[str, ...] | None = _option(
        None, options.ids, "Only these images", flag="only_id", many=True
    )
    exclude_ids: tuple[str, ...] = _option(
        (), options.ids, "Not these images", flag="exclude_id", many=True
    )
    lenient: bool = _switch(
        False, "Let a keyword or a field that no image has match nothing, and not be an error"
    )

    def __init__(self, **given: Any) -> None:
        """Check the options. None stands for the default, and `vars` lists the others."""
        known = self.options()
        for name, value in given.items():
            if name not in known:
                raise ArgumentError(f"unknown option {name!r}; the options are {', '.join(known)}")
            if value is not None:
                self.__dict__[name] = known[name].check(name, value)

    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        """Return how each field is checked and offered."""
        declared = {one.name: one.metadata["option"] for one in fields(cls)}
        return {name: replace(o, flag=o.flag or name) for name, o in declared.items()}

    @classmethod
    def parse(cls, flags: Mapping[str, Any], **more: Any) -> Self:
        """Read the values of a command line or a query string, by their flags."""
        given = {
            name: option.parse(value)
            for name, option in cls.options().items()
            if (value := flags.get(option.flag)) is not None and value != []
        }
        return cls(**given | more)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some options changed."""
        return type(self)(**vars(self) | changes)

    @property
    def narrows(self) -> bool:
        """Whether any filter is given."""
        chosen = self.where, self.folder, self.ids
        return bool(self.keywords or self.exclude or self.exclude_ids or chosen != (None,) * 3)


@dataclass(frozen=True, init=False, eq=False)
class Request(Filters):
    """One search: what to rank by, the filters, and which page of the ranking to return."""

    image: tuple[Any, ...] = _option(
        (), options.examples, "An example. With several, the nearest to all on average", kind=None
    )
    id: tuple[str, ...] = _option(
        (), options.ids, "A stored image as an example. It is left out of the hits", many=True
    )
    unlike: tuple[Any, ...] = _option(
        (), options.ids_or_signatures, "Stored images to move away from, and leave out", many=True
    )
    text: str | None = _option(None, arguments.text, "A sentence to find, or to steer examples by")
    box: tuple[float, ...] | None = _option(
        None,
        options.box,
        "Find this part of the example anywhere in an image: x,y,width,height in pixels",
        parse=options.parse_numbers,
    )
    mask: Any = _option(
        None, _unchecked, "The same for an array, or a picture's white pixels", kind=None
    )
    point: tuple[float, ...] | None = _option(
        None, options.point, "The same for the region that holds x,y", parse=options.parse_numbers
    )
    regions: tuple[int, ...] | None = _option(
        None,
        options.region_numbers,
        "The same for regions, as `segment` gives them",
        flag="region",
        kind=int,
        many=True,
    )
    colours: Any = _option(None, _unchecked, 'Rank by colours, such as "60% #1e90ff, 40% tan"')
    by_colour: bool = _switch(False, "Rank by the example's colours alone")
    metric: str = _choice("emd", ("emd", "mpeg7"), "The distance between colours")
    k: int = _option(10, arguments.count, "How many hits", kind=int)
    offset: int = _option(0, arguments.whole_number, "How many hits to skip", kind=int)
    group_by: str | None = _option(
        None, arguments.text, "A field of the metadata. Each of its values keeps only its best hit"
    )
    max_distance: float | None = _option(
        None, arguments.number, "Leave out images that are further away", kind=float
    )
    exact: bool = _switch(False, "Return the true best, without a shortlist")
    shortlist: str = _choice("auto", ("auto", "scan", "hnsw"), "How candidates are found")

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        examples = len(self.image) + len(self.id)
        if self.is_by_colour:
            others = self.part or self.text or self.unlike
            if others or examples != self.by_colour or self.by_colour == (self.colours is not None):
                raise ArgumentError("give colours alone, or by_colour and one whole image")
        elif self.part and examples != 1:
            raise ArgumentError("a box, mask, point or regions need exactly one example image")
        elif not (examples or self.text) and (self.unlike or not self.narrows):
            raise ArgumentError(
                "give an image or an id to search by; or text, keywords or a filter"
            )
        elif self.max_distance is not None and (self.text or not examples):
            raise ArgumentError("max_distance needs an example or colours, and no text")

    @property
    def is_by_colour(self) -> bool:
        return self.by_colour or self.colours is not None

    @property
    def part(self) -> dict[str, Any]:
        """The box, mask, point or regions that are given, by name."""
        return {name: value for name, value in vars(self).items() if name in PARTS}
