"""The options of `Request` and `Filters` on the command line. They are declared there, not here."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any, TypeVar

import rbir_fast as rbir
from rbir_fast.cli import common

Kind = TypeVar("Kind", bound="rbir.Filters")
_ON_IDS = ("id", "unlike", "ids", "exclude_ids")


def add_filters(parser: ArgumentParser) -> None:
    _add(parser.add_argument_group("filters"), rbir.Filters.options())


def add_request(parser: ArgumentParser) -> None:
    own = {n: o for n, o in rbir.Request.options().items() if n not in rbir.Filters.options()}
    parser.add_argument("image", metavar="IMAGE", nargs="*", help=own.pop("image").help)
    _add(parser, own)
    add_filters(parser)


def parse(kind: type[Kind], arguments: Namespace, index: rbir.Index) -> Kind:
    """Relative paths stand for the ids of their files."""
    flags = vars(arguments).copy()
    for flag in (option.flag for name, option in kind.options().items() if name in _ON_IDS):
        flags[flag] = [common.stored_id(index, name) for name in flags[flag] or ()]
    return kind.parse(flags)


def filters(arguments: Namespace, index: rbir.Index) -> dict[str, Any]:
    return dict(vars(parse(rbir.Filters, arguments, index)))


def _add(group: Any, options: dict[str, Any]) -> None:
    for option in options.values():
        form: dict[str, Any] = {"action": "store_true", "default": None}
        if option.kind is not bool:
            action = "append" if option.many else "store"
            form = {"action": action, "type": option.kind, "choices": option.choices}
        flag = f"-{option.flag}" if len(option.flag) == 1 else f"--{option.flag.replace('_', '-')}"
        group.add_argument(flag, help=option.help.replace("%", "%%"), **form)
