"""Checks request bodies against the request types that the vendors publish in their own packages.

Standard input is a JSON list of {"type": "module:Name", "body": ...}. Each departure is printed on a line.
Pydantic would not do: it lets unknown fields pass, and checks an Iterable only when it is read.
"""

import collections.abc
import importlib
import json
import sys
import types
import typing
from typing import Any

import typing_extensions as extensions


def faults(value: Any, kind: Any, path: str) -> list[str]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in (Any, object):
        return []
    if origin is not None and hasattr(origin, "__value__"):  # A generic alias, such as Nullable[T].
        return faults(value, origin.__value__[arguments], path)
    if hasattr(kind, "__value__"):
        return faults(value, kind.__value__, path)
    if origin in (typing.Annotated, extensions.Required, extensions.NotRequired):
        return faults(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        # The alternative that fails deepest is most likely the one that was meant.
        tried = [faults(value, option, path) for option in arguments]
        return min(tried, key=lambda found: (bool(found), -min((f.split(":")[0].count(".") for f in found), default=0), len(found)))
    if origin in (typing.Literal, extensions.Literal):
        return [] if value in arguments else [f"{path}: {value!r} is not one of {arguments}"]
    if extensions.is_typeddict(kind) and isinstance(value, dict):
        return object_faults(value, kind, path)
    if origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        return [f for name, item in value.items() for f in faults(item, arguments[1], f"{path}.{name}")]
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence) and isinstance(value, list):
        return [f for i, item in enumerate(value) for f in faults(item, arguments[0], f"{path}.{i}")]
    return [] if type(value) is kind or (kind is float and type(value) is int) else [f"{path}: {value!r:.60} is no {kind}"]


def object_faults(value: dict[str, Any], kind: Any, path: str) -> list[str]:
    fields = extensions.get_type_hints(kind, include_extras=True)
    found = [f"{path}.{name}: unknown field" for name in value if name not in fields]
    for name, field in fields.items():
        marked = typing.get_origin(field)
        if name in value:
            found += faults(value[name], field, f"{path}.{name}")
        elif marked is extensions.Required or (name in kind.__required_keys__ and marked is not extensions.NotRequired):
            found.append(f"{path}.{name}: missing")
    return found


def main() -> None:
    for case in json.load(sys.stdin):
        module, name = case["type"].split(":")
        for fault in faults(case["body"], getattr(importlib.import_module(module), name), name):
            print(module.split(".")[0], fault)


if __name__ == "__main__":
    main()
