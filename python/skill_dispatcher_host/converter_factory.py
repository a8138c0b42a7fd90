"""Reads a type hint, and builds its converter."""

import collections.abc as abc
import dataclasses
import datetime
import enum
import inspect
import sys
import types
import typing

from . import converters, pydantic_converters
from .converters import ANY, SCALARS, Converter, Field
from .hints import class_hints
from .violations import Unsupported

UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))
COLLECTIONS = {list: list, set: set, frozenset: frozenset, tuple: tuple, abc.Sequence: list, abc.MutableSequence: list}
COLLECTIONS.update({abc.Set: set, abc.Collection: list, abc.Iterable: list})
MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)


def is_named(hint, *names):
    """`typing` and `typing_extensions` each have their own of these."""
    return getattr(hint, "_name", None) in names


def is_required_key(kind, name, hint):
    # With `from __future__ import annotations`, the class itself does not see these marks.
    origin = typing.get_origin(hint)
    return is_named(origin, "Required") or (name in kind.__required_keys__ and not is_named(origin, "NotRequired"))


class ConverterFactory:
    """Creates the converters of one schema, which share its `$defs`."""

    def __init__(self, is_result=False):
        self.is_result = is_result
        self.definitions = {}
        self.in_progress = {}
        # The type arguments of the generic class that is being read.
        self.variables = {}

    def with_definitions(self, schema):
        return {**schema, "$defs": self.definitions} if self.definitions else schema

    def of(self, hint):
        hint = type(None) if hint is None else hint
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if isinstance(hint, typing.TypeVar):
            return self.variables.get(hint, ANY)
        if hint in (typing.Any, object, inspect.Parameter.empty):
            return ANY
        if isinstance(hint, dataclasses.InitVar):
            return self.of(hint.type)
        if pydantic_converters.is_for_pydantic(hint):
            return Converter(*pydantic_converters.converter_for(hint, self.definitions, self.is_result))
        if origin is typing.Annotated:
            return self.annotated(args[0], args[1:])
        if is_named(origin, "Required", "NotRequired", "ReadOnly", "Final"):
            return self.of(args[0])
        if origin in UNIONS:
            return converters.union([self.of(arg) for arg in args])
        if is_named(origin, "Literal"):
            return converters.choice(args)
        if type(hint).__name__ == "TypeAliasType":
            return self.named(hint, lambda: self.of(hint.__value__))
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if isinstance(origin or hint, type):
            return self.of_class(origin or hint, args)
        raise Unsupported(hint)

    def of_class(self, kind, args):
        if kind in SCALARS:
            return converters.scalar(kind, self.is_result)
        if kind is tuple and args and args[-1] is not Ellipsis:
            return converters.fixed_tuple([self.of(arg) for arg in args], tuple)
        if kind in COLLECTIONS:
            return converters.collection(COLLECTIONS[kind], self.of(args[0]) if args else ANY)
        if issubclass(kind, MAPPINGS) and not hasattr(kind, "__total__") and (self.is_result or kind in MAPPINGS):
            return converters.mapping(*map(self.of, args if len(args) == 2 else (str, typing.Any)))
        if issubclass(kind, enum.Enum):
            return converters.choice(list(kind))
        if dataclasses.is_dataclass(kind) or hasattr(kind, "__total__"):
            outer, self.variables = self.variables, dict(zip(getattr(kind, "__parameters__", ()), map(self.of, args)))
            try:
                return self.named(kind, lambda: self.record(kind))
            finally:
                self.variables = outer
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            hints = class_hints(kind)
            return converters.fixed_tuple([self.of(hints.get(name, typing.Any)) for name in kind._fields], kind._make)
        if self.is_result and hasattr(kind, "tolist"):
            return ANY
        if kind is datetime.timedelta and "pydantic" in sys.modules:
            return Converter(*pydantic_converters.converter_for(kind, self.definitions, self.is_result))
        raise Unsupported(kind)

    def annotated(self, hint, notes):
        converter = self.of(hint)
        texts = [getattr(note, "documentation", note) for note in notes]
        description = next((text for text in texts if isinstance(text, str)), None)
        return Converter({**converter.schema, "description": description}, converter.convert) if description else converter

    def record(self, kind):
        """A dataclass or a TypedDict."""
        hints = class_hints(kind)
        if dataclasses.is_dataclass(kind):
            taken = [field for field in dataclasses.fields(kind) if field.init or self.is_result]
            if not self.is_result:
                taken += [kind.__dataclass_fields__[name] for name, hint in hints.items() if isinstance(hint, dataclasses.InitVar)]
            required = {field.name: field.default is field.default_factory or self.is_result for field in taken}
        else:
            required = {name: is_required_key(kind, name, hint) for name, hint in hints.items()}
        fields = [Field(name, name, self.of(hints[name]), is_required) for name, is_required in required.items()]
        return converters.record(kind, fields, others=self.is_result)

    def named(self, hint, make):
        """Inlines the schema, unless the type is recursive and needs a `$ref`."""
        key = hint, repr([converter.schema for converter in self.variables.values()])
        if key in self.in_progress:
            reference = self.in_progress[key]
            reference.schema["$ref"] = f"#/$defs/{hint.__name__}"
            return Converter(reference.schema, lambda value: reference.convert(value))
        reference = self.in_progress[key] = Converter({}, None)
        try:
            converter = make()
        finally:
            del self.in_progress[key]
        reference.convert = converter.convert
        if not reference.schema:
            return converter
        self.definitions[hint.__name__] = converter.schema
        return reference
